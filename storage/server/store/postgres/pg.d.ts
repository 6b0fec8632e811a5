// The parts of `pg` that we use. `@types/pg` would bring a second `@types/node`, as with `ws`.
import type { ConnectionOptions } from "node:tls";

export class Client {
  constructor(
    config: {
      connectionString: string;
      connectionTimeoutMillis: number;
      query_timeout?: number;
      keepAlive: boolean;
      keepAliveInitialDelayMillis: number;
      fallback_application_name: string;
    },
  );
  readonly connection: { stream: { destroy(): void } };
  /** What it will pass to `tls.connect`. */
  readonly ssl: boolean | ConnectionOptions;
  connect(): Promise<void>;
  query(
    query: { text: string; values?: unknown[]; name?: string },
  ): Promise<{ rows: Record<string, unknown>[] }>;
  on(event: "error", listener: (error: Error) => void): void;
  on(event: "notification", listener: (message: { payload: string }) => void): void;
  end(): Promise<void>;
}
