import {
  type Computed,
  currentPrincipal,
  type Handler,
  type Level,
} from "@postern/runtime/pattern";
import { myContacts, nameOf } from "./contacts.ts";

const LEVELS: Record<Level, string> = { OWNER: "Owner", WRITE: "Can post", READ: "Can read" };

interface Props {
  members: Computed<Record<string, Level> | undefined>;
  isOwner: Computed<boolean>;
  share: Handler<{ principal: string; level: Level }>;
  remove: Handler<string>;
}

/** Everyone sees the members. An owner also sees their other contacts, and the controls. */
export function Members({ members, isOwner, share, remove }: Props) {
  const levels = members.get() ?? {};
  const people = new Set([
    ...Object.keys(levels),
    ...isOwner.get() ? Object.keys(myContacts()) : [],
  ]);
  const choices = (principal: string) => (
    <span class="choices" role="group" aria-label={`Access for ${nameOf(principal)}`}>
      {(["READ", "WRITE"] as const).map((level) => (
        <button
          type="button"
          aria-pressed={levels[principal] === level}
          onClick={() => share({ principal, level })}
        >
          {LEVELS[level]}
        </button>
      ))}
      <button
        type="button"
        class="danger"
        aria-pressed={!levels[principal]}
        onClick={() =>
          remove(principal)}
      >
        No access
      </button>
    </span>
  );
  return (
    <div class="members">
      <h4>Members</h4>
      <ul>
        {[...people].map((did) => (
          <li key={did}>
            <span>{nameOf(did)}</span>
            {isOwner.get() && did !== currentPrincipal()
              ? choices(did)
              : <span class="level">{LEVELS[levels[did]]}</span>}
          </li>
        ))}
      </ul>
    </div>
  );
}
