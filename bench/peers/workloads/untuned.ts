// Everyday work that the other rows leave out. Each sample starts with nothing loaded.
import { addTasks, type Task } from "../../support/tasks.ts";
import { connectAs } from "../systems/postern.ts";
import type { Hall } from "./hall.ts";
import { rate, sample, time, times } from "./measure.ts";
import type { Workload } from "./shared.ts";

/** The environment of a server that runs the hall's handler. */
export const SERVES_HALL = { env: { PATTERNS: import.meta.resolve("./hall.ts") } };

/** Bookings a second, with 20 in flight. Each asks a query that nobody has asked before. */
export const bookings: Workload = async ({ server, own }) => {
  const client = own(await connectAs(server.url, "owner"));
  const { book } = (await client.createPiece<typeof Hall>(await client.createSpace(), "hall"))
    .handlers;
  let seat = 0;
  const lane = async () => {
    for (let i = 0; i < 10; i++) {
      if (!await book(seat++)) throw new Error("A free seat was refused");
    }
  };
  const samples = await rate(200, () => Promise.all(times(20, lane)));
  if (await book(0)) throw new Error("A seat was booked twice");
  return samples;
};

/** A new client scrolls to the end of a live list, 50 items at a time. */
export const scrolling = (count: number): Workload => async ({ server, own }) => {
  const owner = own(await connectAs(server.url, "owner"));
  const space = await owner.createSpace();
  await addTasks(owner, space, count);
  return sample(async () => {
    await using client = await connectAs(server.url, "owner");
    const list = client.collection<Task>(space, "tasks").query({ orderBy: "rank", limit: 50 });
    list.subscribe(() => {});
    await list.get();
    const taken = await time(async () => {
      while ((await list.get()).next) await list.more();
    });
    if ((await list.get()).items.length !== count) throw new Error("The list is short");
    return taken;
  }, 1);
};

/** A new client opens a query in each of `count` spaces. */
export const overview = (count: number): Workload => async ({ server, own }) => {
  const owner = own(await connectAs(server.url, "owner"));
  const spaces = await Promise.all(times(count, () => owner.createSpace()));
  await Promise.all(spaces.map((space) => addTasks(owner, space, 10)));
  return sample(async () => {
    await using client = await connectAs(server.url, "owner");
    await client.online();
    return await time(() =>
      Promise.all(spaces.map(async (space) => {
        const page = await client.collection(space, "tasks").query({ orderBy: "rank", limit: 5 })
          .get();
        if (page.items.length !== 5) throw new Error("A page is short");
      }))
    );
  }, 3);
};
