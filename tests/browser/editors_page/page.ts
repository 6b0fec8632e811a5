// One editor on the text `draft`. The URL gives the space, the editor, the user's name, and how it is mounted.
// @ts-types="@types/react"
import { createElement, StrictMode, useEffect, useRef, useState } from "react";
import { createRoot } from "react-dom/client";
import { RuntimeClient } from "@postern/runtime";
import { browserIdentity } from "@postern/runtime/dom";
import { PosternProvider, usePresence } from "@postern/runtime/react";
import { bindText, type RefusedEdit } from "@postern/runtime/yjs";
import { useText } from "@postern/runtime/yjs/react";
import { codeMirror } from "./codemirror.ts";
import { tiptap } from "./tiptap.ts";
import { useNote } from "./use_note.ts";

const { space, editor, name, host } = Object.fromEntries(new URLSearchParams(location.search));
const { url } = await (await fetch("server.json")).json();
const worker = new Worker("worker.js", { type: "module" });
const client = await RuntimeClient.connect({ url, worker, identity: await browserIdentity() });
const app = document.getElementById("app")!;
const makeEditor = editor === "Tiptap" ? tiptap : codeMirror;
const user = { name, color: "#3366cc" };
const refused: string[] = [];
const onRefused = ({ text }: RefusedEdit) => void refused.push(text);

function Text() {
  const state = useText(space, "draft", { onRefused: (edit) => onRefused(edit) });
  const text = state.status === "ready" ? state.value : undefined;
  const parent = useRef<Element>(null);
  useEffect(() => text && makeEditor(parent.current!, text, { user }), [text]);
  return createElement("div", { ref: parent, "data-status": state.status });
}

function Note() {
  const { parent, status, here, unsaved } = useNote(space, "draft", name);
  return createElement(
    "div",
    null,
    createElement("p", null, status === "ready" ? `Here: ${here.join(", ")}` : status),
    createElement("div", { ref: parent }),
    unsaved && `Not saved: ${unsaved}`,
  );
}

function Here({ mood }: { mood?: string }) {
  const [peers] = usePresence<{ mood: string }>(space, { value: mood ? { mood } : undefined });
  const moods = peers.status === "ready" && peers.value.map(({ value }) => value.mood).sort();
  return createElement("p", null, `${mood ? "Here" : "Watching"}: ${moods || peers.status}`);
}

/** Each button changes or removes a part. */
function Page() {
  const [mood, setMood] = useState("calm");
  const [removed, setRemoved] = useState<string[]>([]);
  const parts = {
    text: createElement(Text),
    watcher: createElement(Here),
    here: createElement(Here, { mood }),
  };
  return [
    createElement("button", { key: "mood", onClick: () => setMood("busy") }, "Get busy"),
    ...Object.entries(parts).filter(([key]) => !removed.includes(key)).map(([key, part]) =>
      createElement(
        "section",
        { key },
        part,
        createElement("button", { onClick: () => setRemoved([...removed, key]) }, `Remove ${key}`),
      )
    ),
  ];
}

if (host === "React" || host === "Note") {
  const content = host === "Note" ? createElement(Note) : createElement(Page);
  const page = createElement(PosternProvider, { client }, content);
  createRoot(app).render(createElement(StrictMode, null, page));
} else {
  bindText(client, space, "draft", { onRefused }).mount((text) => {
    const destroy = makeEditor(app, text, { user });
    // A careless app leaves its editor on the page.
    if (host !== "careless") return destroy;
  });
}
client.addEventListener(
  "spaceaccesslost",
  () => Object.assign(globalThis, { atLoss: document.body.innerHTML }),
);
Object.assign(globalThis, { principal: client.principal, refused });
