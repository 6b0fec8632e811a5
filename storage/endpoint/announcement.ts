import type { DID } from "../../protocol/identity/did.ts";
import type { Claim } from "../../protocol/identity/slots.ts";
import type { MemoryServer } from "../server/memory_server.ts";
import type { Settings } from "./settings.ts";

/** What a server tells its routers: its slots, and all that they need to greet a client for it. */
export interface Announcement {
  readonly claims: readonly Claim[];
  readonly peers: readonly string[];
  readonly audience: DID;
  readonly generation: string;
  readonly era: number;
  readonly settings: Pick<
    Settings,
    "admissionNotice" | "serving" | "origins" | "limits" | "timing" | "issuers"
  >;
}

export function announcementOf({ facade, membership }: MemoryServer): Announcement {
  const { admissionNotice, serving, origins, limits, timing, issuers } = facade.settings;
  return {
    claims: membership!.claims,
    peers: membership!.peers,
    audience: facade.audience,
    generation: facade.generation,
    era: facade.retentionPeriod(),
    settings: { admissionNotice, serving, origins, limits, timing, issuers },
  };
}
