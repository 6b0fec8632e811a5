// Invite links and the history of access. They are the client's own calls, so they stay on the page's side.
import type { AccessRecord, Link, Output, RuntimeClient } from "@postern/runtime";

interface Pane {
  client: RuntimeClient;
  /** The room that is being shown. */
  room: Output<Link | undefined>;
  nameOf(did: string): string;
  failed(error: Error): void;
}

const GRANTED = { OWNER: "an owner", WRITE: "able to post", READ: "able to read" };
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function sentence({ principal, level, cause, by }: AccessRecord, nameOf: Pane["nameOf"]): string {
  const who = nameOf(principal);
  if (cause === "creation" && by === principal) return `${who} made the room`;
  if (cause === "invite") return `${who} joined by a link`;
  if (!by) return `${who} ran out of time`;
  return level ? `${nameOf(by)} made ${who} ${GRANTED[level]}` : `${nameOf(by)} removed ${who}`;
}

function row(record: AccessRecord, nameOf: Pane["nameOf"]): HTMLElement {
  const [item, time] = [document.createElement("li"), document.createElement("time")];
  if (record.at) time.textContent = TIME.format(record.at);
  item.append(sentence(record, nameOf), time);
  return item;
}

/** Fills `panel` for the owner of the room that is shown, and empties it for anyone else. */
export function handleSharing(panel: HTMLElement, { client, room, nameOf, failed }: Pane): void {
  const [button, link] = [panel.querySelector("button")!, panel.querySelector("input")!];
  const history = panel.querySelector("ol")!;
  /** Ends when the panel is emptied, so that no late answer fills it again. */
  let shown = new AbortController();
  const report = (error: Error) => error.name === "AbortError" || failed(error);

  function empty(): void {
    shown.abort();
    shown = new AbortController();
    panel.hidden = link.hidden = true;
    link.value = "";
    history.replaceChildren();
  }

  async function invite(space: string): Promise<void> {
    const { token } = await client.createInvite(space, { level: "WRITE", signal: shown.signal });
    // A fragment is sent to no server, so the token stays out of logs.
    link.value = `${location.origin}${location.pathname}#invite=${token}`;
    link.hidden = false;
    link.select();
  }

  let current: { space?: string; stop?(): void } = {};
  room.subscribe((state) => {
    const space = state.status === "ready" ? state.value?.$link.space : undefined;
    if (space === current.space) return;
    current.stop?.();
    current = { space };
    empty();
    if (!space) return;
    button.onclick = () => invite(space).catch(report);
    current.stop = client.spaceHistory(space, { limit: 20 }).subscribe((records) => {
      if (records.status === "failed" && records.error.name !== "ClosedError") {
        failed(records.error);
      }
      if (records.status !== "ready") return empty();
      history.replaceChildren(...records.value.items.map((record) => row(record, nameOf)));
      panel.hidden = false;
    });
  });
}

/** Calls `accept` with the token of each invite link that this page is opened with. */
export function onInviteLink(accept: (token: string) => void): void {
  const look = () => {
    const token = new URLSearchParams(location.hash.slice(1)).get("invite");
    if (!token) return;
    history.replaceState(null, "", location.pathname);
    accept(token);
  };
  addEventListener("hashchange", look);
  look();
}
