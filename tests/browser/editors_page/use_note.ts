// @ts-types="@types/react"
import { useEffect, useRef, useState } from "react";
import { useSpaceAccess } from "@postern/runtime/react";
import { useText } from "@postern/runtime/yjs/react";
import { codeMirror } from "./codemirror.ts";

export function useNote(space: string, id: string, name: string) {
  const [unsaved, setUnsaved] = useState("");
  const state = useText(space, id, { onRefused: ({ text }) => setUnsaved((all) => all + text) });
  const text = state.status === "ready" ? state.value : undefined;
  const readOnly = useSpaceAccess(space) === "READ";

  const parent = useRef<HTMLDivElement>(null);
  useEffect(
    () => text && codeMirror(parent.current!, text, { user: { name, color: "#3366cc" }, readOnly }),
    [text, name, readOnly],
  );

  const [names, setNames] = useState<string[]>([]);
  useEffect(() => {
    if (!text) return;
    const { awareness } = text;
    const list = () => setNames([...awareness.getStates().values()].map(({ user }) => user?.name));
    list();
    awareness.on("change", list);
    return () => awareness.off("change", list);
  }, [text]);

  return { parent, status: state.status, here: text ? names.filter(Boolean) : [], unsaved };
}
