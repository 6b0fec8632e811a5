// Merged text and presence. A run of text fails unless each copy ends as the trace says.
import { setImmediate as turn } from "node:timers/promises";
import type * as Y from "yjs";
import { Latch } from "../../support/latch.ts";
import type { Cursor, Editor, Member, Room } from "../system.ts";
import { generateTrace, press, type Trace } from "./keystrokes.ts";
import { rate, sample, time, times } from "./measure.ts";
import type { Workload } from "./shared.ts";

const KEYSTROKES = 200_000;
const EDITORS = 20;
const PEERS = 200;

/** Each editor has a section of the one document, so that a trace's indexes hold whatever the others type. */
const section = (doc: Y.Doc, editor: number): Y.Text => doc.getText(`section ${editor}`);

function check(doc: Y.Doc, traces: readonly Trace[]): void {
  const wrong = traces.findIndex(({ text }, i) => section(doc, i).toString() !== text);
  if (wrong >= 0) throw new Error(`Section ${wrong} is not what was typed`);
}

/** Resolves once `doc` has all that was typed. A length can match early, so the text decides. */
function caughtUp(doc: Y.Doc, traces: readonly Trace[]): Promise<void> {
  return new Promise((resolve) => {
    const look = () => {
      if (traces.some(({ text }, i) => section(doc, i).length !== text.length)) return;
      if (traces.some(({ text }, i) => section(doc, i).toString() !== text)) return;
      doc.off("afterTransaction", look);
      resolve();
    };
    doc.on("afterTransaction", look);
    look();
  });
}

/** Presses one key in each turn of the event loop, and awaits the acknowledgement after each `inFlight`. */
async function type(editor: Editor, number: number, trace: Trace, inFlight: number): Promise<void> {
  const text = section(editor.doc, number);
  for (const [i, keystroke] of trace.keystrokes.entries()) {
    press(text, keystroke);
    await ((i + 1) % inFlight === 0 ? editor.acknowledged() : turn());
  }
}

/** Keystrokes a second, until all are acknowledged and every editor shows them all. */
async function typeTogether(
  room: Room,
  traces: readonly Trace[],
  inFlight: number,
): Promise<number> {
  const members = await Promise.all(traces.map((_, i) => room.connect(i)));
  const editors = await Promise.all(members.map((member) => member.edit()));
  const taken = await time(() =>
    Promise.all(editors.map(async (editor, i) => {
      await type(editor, i, traces[i], inFlight);
      await Promise.all([editor.acknowledged(), caughtUp(editor.doc, traces)]);
    }))
  );
  for (const { doc } of editors) check(doc, traces);
  await Promise.all(members.map((member) => member.close()));
  return 1000 * traces.length * traces[0].keystrokes.length / taken;
}

/** Up to three runs, each on a new document, as long as they have taken less than 15 s. */
const runs = (keystrokes: number, inFlight: number, batch?: number): Workload =>
async (
  { system, server },
) => {
  const traces = times(EDITORS, (i) => generateTrace(keystrokes / EDITORS, i));
  const samples: number[] = [];
  const end = performance.now() + 15_000;
  while (samples.length < 3 && performance.now() < end) {
    const room = await system.room!(server.url, { members: EDITORS, batch });
    samples.push(await typeTogether(room, traces, inFlight));
  }
  return samples;
};

export const typing = (batch?: number): Workload => runs(KEYSTROKES, 100, batch);

/** No editor's keystrokes can be merged, since each waits for the last one's acknowledgement. */
export const typingInStep: Workload = runs(KEYSTROKES / 10, 1);

/** One author types the whole trace. Then a new client, already connected, opens it on a restarted server. */
export const coldLoad: Workload = async ({ system, server }) => {
  const trace = generateTrace(KEYSTROKES, 0);
  const room = await system.room!(server.url, { members: 2 });
  const author = await room.connect(0);
  await type(await author.edit(), 0, trace, 100);
  await author.close();
  return sample(async () => {
    await server.order("restart");
    const reader = await room.connect(1);
    const taken = await time(async () => check((await reader.edit()).doc, [trace]));
    await reader.close();
    return taken;
  });
};

const cursorOf = (peer: number, round: number): Cursor => ({
  round,
  user: { name: `Person ${peer}`, color: "#30bced" },
  anchor: 7 * round + peer,
  head: 7 * round + peer,
});

/**
 * In each round `movers` peers set a cursor, and the round ends when every peer shows them all. So a
 * value that was coalesced away never counts as delivered.
 */
export const presence = (movers: number): Workload => async ({ system, server, own }) => {
  const room = await system.room!(server.url, { members: PEERS });
  const latch = new Latch();
  let round = 0;
  const appear = (member: Member) => {
    let finished = 0;
    return member.appear((cursors) => {
      let current = 0;
      for (const cursor of cursors) if (cursor.round === round) current++;
      if (finished === round || current < (round === 1 ? PEERS : movers)) return;
      finished = round;
      latch.count();
    });
  };
  const setters: ((cursor: Cursor) => void)[] = [];
  for (let i = 0; i < PEERS; i++) {
    setters.push(await appear(own(await room.connect(i, { crowded: true }))));
  }
  /** The peers take turns to move, so that a limit on one peer's rate is not what is measured. */
  const move = (count: number) => {
    const shown = latch.expect(PEERS);
    round++;
    for (let i = 0; i < count; i++) {
      const peer = (round + i) % PEERS;
      setters[peer](cursorOf(peer, round));
    }
    return shown;
  };
  await move(PEERS);
  return rate(5 * movers * (PEERS - 1), async () => {
    for (let i = 0; i < 5; i++) await move(movers);
  });
};
