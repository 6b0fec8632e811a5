import { handler, pattern } from "@postern/runtime/pattern";
import * as z from "zod";
import { inMyHome } from "./in_my_home.ts";

const Places = z.object({ upTo: z.record(z.string(), z.number().nullable()).default({}) });

/**
 * For each room that someone has paged back in, the last message on their screen. It is the piece
 * "bookmarks" of their home space, since one who may only read a room can keep nothing there.
 */
export const Bookmarks = pattern(
  { name: "bookmarks", state: z.object({}), session: Places },
  (_, { session }) => ({
    upTo: session.key("upTo"),
    turnTo: handler(({ room, upTo }: { room: string; upTo: number | null }) =>
      session.key("upTo").key(room).set(upTo)
    ),
  }),
);

export function myBookmarks() {
  return Bookmarks.at(inMyHome("bookmarks"));
}
