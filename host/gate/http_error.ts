import { PosternError } from "../../protocol/errors/errors.ts";
import { isJsonObject, type Json, type JsonObject } from "../../protocol/json/json.ts";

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
    const { message, error, code } = isJsonObject(body) ? body : {} as JsonObject;
    // An `error` such as `true` or 404 says less than the status does.
    const reason = typeof error === "string" || typeof error === "object" ? error : undefined;
    super(textOf(message) ?? textOf(reason) ?? `HTTP ${status}`, {
      code: [code, error].find((member) => typeof member === "string"),
    });
    this.status = status;
    this.body = body;
  }
}

/** A string as it is, a list of strings joined, and any other value as JSON. */
function textOf(value: Json | undefined): string | undefined {
  if (value === undefined || value === null) return undefined;
  const parts = [value].flat();
  const isText = parts.every((part) => typeof part === "string");
  return (isText ? parts.join("; ") : JSON.stringify(value)) || undefined;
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
