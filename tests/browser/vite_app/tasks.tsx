import { useCount, useQuery } from "@postern/runtime/react";
import { useState } from "react";
import * as z from "zod";

const Task = z.object({ title: z.string(), done: z.boolean() });

export function Tasks({ space }: { space: string }) {
  const [done, setDone] = useState(false);
  const [renders, setRenders] = useState(0);
  const [page, tasks, more] = useQuery(space, "tasks", {
    schema: Task,
    where: { done },
    orderBy: "title",
    limit: 2,
  });
  const count = useCount(tasks, { where: { done } });
  const [wide, everywhere] = useQuery({ under: space }, "tasks", {
    schema: Task,
    orderBy: "title",
  });
  const total = useCount(everywhere);
  // A state is the same object for as long as its query is the same one, and has not changed.
  const [states] = useState(() => new Set());
  states.add(page);
  return (
    <>
      <p>
        {`Tasks: ${
          page.status === "ready"
            ? page.value.items.map(({ value }) => value.title.trim()).join(" ")
            : page.status
        }`}
      </p>
      <p>{`In all: ${count.status === "ready" ? count.value : count.status}`}</p>
      <p>
        {wide.status === "ready" && total.status === "ready" &&
          `Everywhere: ${total.value}, from ${wide.value.items[0]?.value.title ?? "none"}`}
      </p>
      <p id="task-states" data-renders={renders}>{states.size}</p>
      <button type="button" onClick={() => tasks.add({ title: "Air", done })}>New task</button>
      <button type="button" onClick={more}>More tasks</button>
      <button type="button" onClick={() => setDone(!done)}>Other tasks</button>
      <button type="button" onClick={() => setRenders(renders + 1)}>Render again</button>
    </>
  );
}
