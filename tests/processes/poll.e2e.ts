import { assertMatch } from "@std/assert";
import { denoOk } from "../support/process.ts";

Deno.test("the poll's script tells its story on a real server and real workers", async () => {
  assertMatch(
    await denoOk(["run", "-A", "--check", "examples/poll/main.ts"]),
    /voted already\nAuthorizationError: Only the server writes .*\nThe tally is \[ 1, 1 \]/,
  );
});
