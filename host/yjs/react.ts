/**
 * A shared text in a React app. It is apart from `./react` so that only apps with text need Yjs.
 *
 * @module
 */
// @ts-types="@types/react"
import { useEffect, useMemo, useRef } from "react";
import { LOADING } from "../handles/cell_state.ts";
import type { Live } from "../live/live.ts";
import { useClient, useLive } from "../react/hooks.ts";
import { bindText } from "./binding.ts";
import type { TextBinding, TextOptions, TextState } from "./text_binding.ts";

/**
 * The state of a text, which is bound while the component is mounted. Its `value` is replaced after a
 * revoke or a refused edit, so make the editor in an effect that depends on that. Options may be inline.
 */
export function useText(space: string, id: string, options: TextOptions = {}): TextState {
  const client = useClient();
  const latest = useRef(options);
  useEffect(() => void (latest.current = options));
  const { onRefused, onMalformed } = options;
  return useLive(useMemo(() =>
    whileSubscribed(() =>
      bindText(client, space, id, {
        ...options,
        onRefused: onRefused && ((edit) => latest.current.onRefused?.(edit)),
        onMalformed: onMalformed && ((error) => latest.current.onMalformed?.(error)),
      })
    ), [client, space, id, !onRefused, !onMalformed]));
}

/** A binding for one subscriber. React may drop a render, and only a subscription is sure to be ended. */
function whileSubscribed(bind: () => TextBinding): Live<TextState> {
  let binding: TextBinding | undefined;
  return {
    get state() {
      return binding?.state ?? LOADING;
    },
    subscribe(listener) {
      const opened = binding = bind();
      const stop = opened.subscribe(listener);
      return () => {
        stop();
        binding = undefined;
        opened.close();
      };
    },
  };
}
