import { PosternError } from "../../protocol/errors/errors.ts";
import { isJsonObject } from "../../protocol/json/json.ts";

/** A response whose status is not in the 200s. */
export class HttpError extends PosternError {
  /** The class's name. */
  override readonly name = "HttpError";
  /** The response's status. */
  readonly status: number;
  /** The response's JSON, or else its text, or `undefined` if it could not be read. */
  readonly body: unknown;

  /** The message is the body's `message`, or else its `error`. The `code` is its `code`, or else its `error`. */
  constructor(status: number, body: unknown) {
    const [message, error, code] = ["message", "error", "code"]
      .map((key) => isJsonObject(body) && typeof body[key] === "string" ? body[key] : undefined);
    super(message ?? error ?? `HTTP ${status}`, { code: code ?? error });
    this.status = status;
    this.body = body;
  }
}

/** Reads a failed response. */
export async function httpErrorOf(response: Response): Promise<HttpError> {
  const text = await response.text().catch(() => undefined);
  try {
    return new HttpError(response.status, JSON.parse(text!));
  } catch {
    return new HttpError(response.status, text);
  }
}
