import { quote, ValidationError } from "../errors/errors.ts";

/** A moment: a `Date`, milliseconds since 1970, or ISO 8601 text with its time zone. */
export type Time = Date | number | string;

const ISO_WITH_ZONE = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[+-]\d\d:\d\d)$/;

/** Milliseconds since 1970. Text without a zone is refused, since machines would read it differently. */
export function parseTime(value: unknown, role: string): number {
  let time = typeof value === "number" || value instanceof Date ? Math.floor(+value) : NaN;
  const [text, day] =
    typeof value === "string" && value.trim().toUpperCase().match(ISO_WITH_ZONE) || [];
  // `Date` takes 30 February for a day in March.
  if (text && new Date(day).toJSON()?.startsWith(day)) {
    time = Date.parse(`${day}T${text.slice(11).replace(" ", "")}`);
  }
  if (time >= 0 && time <= 8.64e15) return time;
  const message = `${role} must be a Date, milliseconds since 1970, ` +
    `or text like "2030-01-31T17:00:00Z": got ${quote(value)}`;
  throw new ValidationError(message, { code: "time" });
}
