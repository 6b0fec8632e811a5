import { computed, For, handler, pattern, refuse } from "@postern/runtime/pattern";
import * as z from "zod";

const PollState = z.object({
  question: z.string().min(1),
  options: z.array(z.object({ text: z.string(), votes: z.int().default(0) })).min(2),
  closed: z.boolean().default(false),
});

/** All that its creator can choose, so every poll starts open and without votes. */
const NewPoll = z.strictObject({
  question: z.string(),
  options: z.array(z.strictObject({ text: z.string() })),
});

/** Each principal has their own, which no other member can read. */
const Ballot = z.object({ choice: z.int().optional() });

/** One vote for each principal. That is a rule only where the server runs this pattern. */
export const Poll = pattern({
  name: "poll",
  state: PollState,
  user: Ballot,
  start: NewPoll,
}, (state, { user }) => {
  const [options, closed, choice] = [state.key("options"), state.key("closed"), user.key("choice")];

  const vote = handler((index) => {
    if (closed.get()) refuse("closed", "The poll is closed");
    if (choice.get() !== undefined) refuse("voted", "You have voted already");
    if (!options.get()[index]) refuse("option", "No such option");
    choice.set(index);
    options.key(index).key("votes").increment();
  }, { input: z.int() });
  const close = handler(() => closed.set(true), { needs: "OWNER" });

  const tally = computed(() => options.get().map(({ votes }) => votes));
  const done = computed(() => closed.get() || choice.get() !== undefined);
  const ui = (
    <fieldset disabled={done}>
      <legend>{state.key("question")}</legend>
      <For each={options}>
        {({ text, votes }, index) => (
          <button type="button" onClick={() => vote(index)}>{text}: {votes}</button>
        )}
      </For>
    </fieldset>
  );
  return { tally, choice, closed, vote, close, ui };
});
