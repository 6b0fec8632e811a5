import type { PosternError } from "../errors/errors.ts";

/** The state of a client's connection to its server. */
export interface LinkStatus {
  /**
   * `connecting` is the first attempt. `offline` lasts through the redials that follow a failure.
   * `failed` is a failure that redialing can't mend.
   */
  readonly status: "connecting" | "online" | "offline" | "failed" | "closed";
  /**
   * Why the client is offline or has failed. While online, why a space is waiting to be reopened.
   */
  readonly error?: PosternError;
}
