import { callSafely, type Stop } from "../../protocol/async/listeners.ts";
import { checkFunction } from "../../protocol/input/options.ts";
import type { Live } from "../live/live.ts";
import type { SharedText, TextState } from "./text_binding.ts";

/** Implements `TextBinding.mount`. */
export function mount(binding: Live<TextState>, create: (text: SharedText) => Stop | void): Stop {
  checkFunction(create, "mount");
  let shown: SharedText | undefined;
  let destroy: Stop | void;
  const show = (text?: SharedText) => {
    if (text === shown) return;
    const last = destroy;
    [shown, destroy] = [text, undefined];
    if (typeof last === "function") callSafely(last);
    if (text) destroy = create(text);
  };
  const stop = binding.subscribe((state) =>
    show(state.status === "ready" ? state.value : undefined)
  );
  return () => {
    stop();
    show();
  };
}
