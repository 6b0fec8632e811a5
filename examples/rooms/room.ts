import {
  computed,
  currentPrincipal,
  grantSpaceAccess,
  handler,
  type Level,
  pattern,
  revokeSpaceAccess,
  spaceAccess,
  spaceMembers,
} from "@postern/runtime/pattern";
import * as z from "zod";

const RoomState = z.object({
  name: z.string().min(1),
  messages: z.array(z.object({ by: z.string(), text: z.string().min(1) })).default([]),
});

/** A chat room. Each is the root of a space of its own, so its members are that space's. */
export const Room = pattern({ name: "room", state: RoomState }, (state) => {
  const messages = state.key("messages");
  return {
    name: state.key("name"),
    messages,
    isOwner: computed(() => spaceAccess(state) === "OWNER"),
    members: computed(() => spaceMembers(state)?.principals),
    post: handler((text: string) => messages.push({ by: currentPrincipal()!, text })),
    share: handler(({ principal, level }: { principal: string; level: Level }) => {
      grantSpaceAccess(state, principal, level);
    }),
    remove: handler((principal: string) => revokeSpaceAccess(state, principal)),
  };
});
