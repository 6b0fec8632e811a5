// A store has a series of lives. A sign-out or a change of format ends one, by adding a row that every
// write of that life has as its `unless`. So a tab that slept through it can write nothing afterwards,
// and nobody waits for that tab. These rows and the envelope of messages are the same in every format.
import type { DeviceStore } from "../store/device_store.ts";

/** The version of all the other rows, and of the messages between tabs. */
export const FORMAT = 1;

const LIFE = "store/";
export const FORMAT_KEY = `${LIFE}format`;
const ENDED = `${LIFE}ended/`;

/** The value of a life's last row if a sign-out ended it. Any other value means a newer format. */
export const SIGNED_OUT = "signedOut";

/** What tabs send each other: a format, and a message in that format. */
export type Envelope = readonly [format: number, message?: unknown];

/** Ends the tabs that hear it. */
export const SIGN_OUT_NOTICE = [0, SIGNED_OUT] as const;
/** Like any message of another format, it has the tabs that hear it look whether their life has ended. */
export const ENDED_NOTICE = [0] as const;

export interface StoreLife {
  /** The key that will exist once this life has ended. */
  readonly endKey: string;
  /** The rows that have ended the earlier lives. */
  readonly ends: readonly (readonly [string, string | Uint8Array])[];
  /** Absent until the store's first write. */
  readonly format: unknown;
}

export async function currentLife(store: DeviceStore): Promise<StoreLife> {
  const rows = await store.scan(LIFE);
  const ends = rows.filter(([key]) => key.startsWith(ENDED));
  const format = rows.find(([key]) => key === FORMAT_KEY)?.[1];
  let number = ends.length;
  while (ends.some(([key]) => key === ENDED + number)) number++;
  return { endKey: ENDED + number, ends, format };
}
