import {
  computed,
  handler,
  isLink,
  type Link,
  pattern,
  spaceAccess,
  type StateOf,
} from "@postern/runtime/pattern";
import * as z from "zod";
import { Room } from "./room.ts";

type RoomLink = Link<StateOf<typeof Room>>;

const HomeState = z.object({ rooms: z.array(z.custom<RoomLink>(isLink)).default([]) });

/** One person's list of rooms. It lives in their home space, and links to each room's space. */
export const Home = pattern({ name: "home", state: HomeState }, (state) => {
  const rooms = state.key("rooms");
  return {
    rooms: computed(() =>
      rooms.get().map((link, i) => ({
        link,
        // A room that is out of reach has no name, and does not fail the list.
        name: rooms.key(i).key("name").get(),
        access: spaceAccess(link),
      }))
    ),
    createRoom: handler((name: string) => {
      const room = Room.inSpace(`room ${rooms.get().length}`).create({ name });
      rooms.push(room);
      return room;
    }),
    addRoom: handler((room: RoomLink) => {
      if (!rooms.get().some(({ $link }) => $link.space === room.$link.space)) rooms.push(room);
    }),
  };
});
