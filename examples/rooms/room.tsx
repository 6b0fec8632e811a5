import {
  attachments,
  collection,
  computed,
  currentPrincipal,
  For,
  grantSpaceAccess,
  handler,
  type Level,
  pattern,
  revokeSpaceAccess,
  spaceAccess,
  spaceMembers,
  type ViewEvent,
} from "@postern/runtime/pattern";
import * as z from "zod";
import { nameOf } from "./contacts.ts";
import { Members } from "./members.tsx";
import { PAGE, Pager } from "./pager.tsx";

const Message = z.object({
  n: z.number(),
  by: z.string(),
  text: z.string().min(1),
  blob: z.string().optional(),
});

const RoomState = z.object({
  name: z.string().min(1),
  topic: z.string().default(""),
  /** How many messages there are. Each has its number, so their order depends on no clock. */
  count: z.number().default(0),
});

/** The last message on the screen of someone who has paged back. */
const Bookmark = z.object({ upTo: z.number().nullable().default(null) });

/** A chat room. Each is the root of a space of its own, so its members are that space's. */
export const Room = pattern({
  name: "room",
  state: RoomState,
  session: Bookmark,
}, (state, { session }) => {
  const [messages, files] = [collection("messages", { schema: Message }), attachments()];
  const [count, upTo] = [state.key("count"), session.key("upTo")];
  /** The page that ends at the bookmark, or else with the newest message. */
  const shown = computed(() => {
    const last = upTo.get();
    const where = last ? { n: { lte: last } } : {};
    const page = messages.query({ where, orderBy: { n: "desc" }, limit: PAGE });
    return page?.items.map(({ value }) => value).toReversed() ?? [];
  });
  const turnTo = handler((last) => upTo.set(last), { needs: "READ", input: z.int().nullable() });
  const isOwner = computed(() => spaceAccess(state) === "OWNER");
  const readOnly = computed(() => spaceAccess(state) === "READ");
  const members = computed(() => spaceMembers(state)?.principals);

  const append = (content: { text: string; blob?: string }) => {
    const n = count.get() + 1;
    count.set(n);
    messages.add({ n, by: currentPrincipal()!, ...content });
  };
  const post = handler((text) => append({ text }), { input: z.string().min(1) });
  const attach = handler(({ name, hash }) => {
    files.hold(hash);
    append({ text: name, blob: hash });
  }, { input: z.object({ name: z.string().min(1), hash: z.string() }) });
  const setTopic = handler((topic) => state.key("topic").set(topic), { input: z.string() });
  const share = handler(({ principal, level }: { principal: string; level: Level }) => {
    grantSpaceAccess(state, principal, level);
  });
  const remove = handler((principal: string) => revokeSpaceAccess(state, principal));
  const send = ({ fields }: ViewEvent) => fields.text.trim() && post(fields.text.trim());

  const ui = (
    <article class="room">
      <header>
        <h3>{state.key("name")}</h3>
        <input
          value={state.key("topic")}
          onChange={({ value }) => setTopic(String(value))}
          aria-label="Topic"
          placeholder="Add a topic"
          readonly={readOnly}
        />
      </header>
      <div class="messages" role="log" aria-label="Messages" tabindex="0">
        <ol>
          <For each={shown}>{Bubble}</For>
        </ol>
      </div>
      {computed(() =>
        count.get() > PAGE && (
          <Pager count={count.get()} last={upTo.get() ?? count.get()} turnTo={turnTo} />
        )
      )}
      {computed(() =>
        readOnly.get()
          ? <p class="note">You can read this room, but not post in it.</p>
          : (
            <form onSubmit={send} data-reset>
              <input
                name="text"
                aria-label="Message"
                placeholder="Write a message"
                autocomplete="off"
              />
              <label class="attach">
                Attach<input type="file" />
              </label>
              <button type="submit" class="primary">Send</button>
            </form>
          )
      )}
      <Members members={members} isOwner={isOwner} share={share} remove={remove} />
    </article>
  );
  return {
    name: state.key("name"),
    messages,
    isOwner,
    members,
    post,
    attach,
    setTopic,
    turnTo,
    share,
    remove,
    ui,
  };
});

function Bubble({ by, text, blob }: z.infer<typeof Message>) {
  return (
    <li class={by === currentPrincipal() ? "mine" : "theirs"}>
      <span class="author">{nameOf(by)}</span>
      <p>{blob ? <button type="button" class="file" data-blob={blob}>{text}</button> : text}</p>
    </li>
  );
}
