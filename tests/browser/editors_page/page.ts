// One editor on the text `draft`. The URL gives the space, the editor, the user's name, and how it is mounted.
// @ts-types="@types/react"
import { createElement, StrictMode, useEffect, useRef, useState } from "react";
import { createRoot } from "react-dom/client";
import { RuntimeClient } from "@postern/runtime";
import { browserIdentity } from "@postern/runtime/dom";
import { PosternProvider, usePresence } from "@postern/runtime/react";
import { bindText, type RefusedEdit } from "@postern/runtime/yjs";
import { useText } from "@postern/runtime/yjs/react";
import { EDITORS } from "./editors.ts";

const { space, editor, name, host } = Object.fromEntries(new URLSearchParams(location.search));
const { url } = await (await fetch("server.json")).json();
const worker = new Worker("worker.js", { type: "module" });
const client = await RuntimeClient.connect({ url, worker, identity: await browserIdentity() });
const app = document.getElementById("app")!;
const user = { name, color: "#3366cc" };
const refused: string[] = [];
const onRefused = ({ text }: RefusedEdit) => void refused.push(text);

function Text() {
  const state = useText(space, "draft", { onRefused: (edit) => onRefused(edit) });
  const text = state.status === "ready" ? state.value : undefined;
  const parent = useRef<Element>(null);
  useEffect(() => text && EDITORS[editor](parent.current!, text, user), [text]);
  return createElement("div", { ref: parent, "data-status": state.status });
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

if (host === "React") {
  const page = createElement(PosternProvider, { client }, createElement(Page));
  createRoot(app).render(createElement(StrictMode, null, page));
} else {
  bindText(client, space, "draft", { onRefused }).mount((text) => {
    const destroy = EDITORS[editor](app, text, user);
    // A careless app leaves its editor on the page.
    if (host !== "careless") return destroy;
  });
}
client.addEventListener(
  "spaceaccesslost",
  () => Object.assign(globalThis, { atLoss: document.body.innerHTML }),
);
Object.assign(globalThis, { principal: client.principal, refused });
