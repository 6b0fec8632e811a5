import { AuthGate } from "@postern/runtime/gate";
import * as postern from "@postern/runtime/react";
import { useState } from "react";

export function Sharing({ space }: { space: string }) {
  const spaces = postern.useSpaces();
  const [invites, { create, withdraw }] = postern.useInvites(space);
  const [history, { more }] = postern.useAccessHistory(space, { limit: 2 });
  return (
    <>
      <p>Spaces: {spaces.status === "ready" ? spaces.value.length : spaces.status}</p>
      <p>Invites: {invites.status === "ready" ? invites.value.length : invites.status}</p>
      <button type="button" onClick={() => create()}>Invite</button>
      {invites.status === "ready" &&
        invites.value.map(({ id }) => (
          <button type="button" key={id} onClick={() => withdraw(id)}>Withdraw</button>
        ))}
      <p>
        History: {history.status === "ready"
          ? history.value.items.map(({ level }) => level ?? "none").join(" ")
          : history.status}
      </p>
      <button type="button" onClick={more}>Older</button>
    </>
  );
}

/** What an owner is shown of one person. */
export function Person({ space, did }: { space: string; did: string }) {
  const why = postern.useAccessExplanation(space, did);
  const [history] = postern.useAccessHistory(space, { principal: did });
  return (
    <p>
      Carol: {why.status === "ready" ? why.value.reason : why.status},{" "}
      {history.status === "ready" ? history.value.items.length : history.status}
    </p>
  );
}

const gate = new AuthGate({ url: location.origin, token: () => "ada", healthPath: null });

export function Plan() {
  const [year, setYear] = useState(2030);
  const [plan] = postern.useResource(
    async ({ signal }) => (await gate.fetch(`/plan/${year}`, { signal })).text(),
    [year],
    gate,
  );
  const [comebacks, setComebacks] = useState(0);
  postern.useRevalidateOnError(plan.status === "errored", () => setComebacks(comebacks + 1));
  return (
    <>
      <p>Plan: {"value" in plan ? plan.value : plan.status}; comebacks: {comebacks}</p>
      <button type="button" onClick={() => setYear(year + 1)}>Next year</button>
      <button type="button" onClick={() => gate.setTokenSource(() => "bea")}>Change user</button>
    </>
  );
}
