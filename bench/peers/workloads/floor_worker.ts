import { expose } from "comlink";
import { echoOn } from "../systems/floor_server.ts";

let echo: () => Promise<void> | void = () => {};

const calls = {
  dial: async (url: string): Promise<void> => void (echo = await echoOn(url)),
  /** After `dial`, returns when the server has answered. */
  echo: (): Promise<void> | void => echo(),
};
export type FloorCalls = typeof calls;

expose(calls);
