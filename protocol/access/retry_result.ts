/** The verdict of a retry. `unopened` means that the client is not using the space, and did not ask. */
export type RetryResult = "admitted" | "refused" | "unopened";
