import { parseDID } from "../../protocol/identity/did.ts";
import type { Signer } from "../../protocol/identity/identity.ts";
import { checkOptions } from "../../protocol/input/options.ts";
import { signStatement, TOKEN_PATH, tokenStatement } from "../../protocol/identity/statements.ts";
import { unreachable } from "./epoch.ts";
import { httpErrorOf } from "./http_error.ts";
import type { TokenSource } from "./options.ts";
import { hostOf } from "../../protocol/identity/host.ts";

/** Trades an `Identity` for a Postern server's tokens. Given an `audience`, it signs for no other server. */
export function identityToken(
  identity: Signer,
  options: { readonly audience?: string } = {},
): TokenSource {
  checkOptions(options, ["audience"], "identityToken");
  const principal = parseDID(identity?.did, "identity");
  const pinned = options.audience === undefined
    ? undefined
    : parseDID(options.audience, "audience");
  return async ({ url, signal }) => {
    const exchange = async (init?: RequestInit) => {
      try {
        const response = await fetch(url + TOKEN_PATH, { ...init, signal });
        if (response.ok) return await response.json();
        throw await httpErrorOf(response);
      } catch (error) {
        throw unreachable(url, error);
      }
    };
    const { audience, challenge } = await exchange();
    const host = hostOf(url);
    const signature = await signStatement(
      identity,
      tokenStatement(principal, { audience: pinned ?? audience, challenge, host }),
    );
    return (await exchange({
      method: "POST",
      body: JSON.stringify({ principal, challenge, host, signature }),
    })).token;
  };
}
