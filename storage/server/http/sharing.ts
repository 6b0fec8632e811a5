import {
  type AccessList,
  membersOf,
  parseGrant,
  parseGrantee,
  parseLevel,
} from "../../../protocol/access/access_list.ts";
import type { Commit } from "../../../protocol/document/commit.ts";
import { accessListName } from "../../../protocol/document/document_name.ts";
import { ValidationError } from "../../../protocol/errors/errors.ts";
import { memberOf } from "../../../protocol/json/json.ts";
import { checkOptions } from "../../../protocol/input/options.ts";
import { directoryOf, disabling, spaceEntries } from "../../../protocol/access/directory.ts";
import { historyQuestion } from "../../../protocol/access/history.ts";
import {
  acceptance,
  type InviteOptions,
  newInvite,
  withdrawal,
} from "../../../protocol/access/invites.ts";
import type { Question } from "../../../protocol/access/question.ts";
import type { MemoryServer } from "../memory_server.ts";
import { refuseBarred } from "../access/policy.ts";
import { answerQuestion } from "../sharing/questions.ts";
import { callerOf, type Exchange, jsonOf, notFound, type Routes, SMALL_BODY } from "./exchange.ts";
import { commit, read } from "./one_shot.ts";

const SPACE = "/api/spaces/:space";

/** Adds the routes for access lists, invites, histories, a principal's spaces and their disabling. */
export function addSharingRoutes(routes: Routes, server: MemoryServer): void {
  const change = (exchange: Exchange, what: Commit) =>
    commit(server, exchange, what).then(() => exchange.body(null, 204));

  function ask(
    exchange: Exchange,
    question: Question,
    space = callerOf(exchange).space,
  ): Promise<unknown> {
    return answerQuestion(server.tasks, {
      principal: exchange.get("bearer").principal,
      space,
      question,
    });
  }

  routes.get(`${SPACE}/access`, async (exchange) => {
    const { value } = await read(server, exchange, accessListName(callerOf(exchange).space));
    return value
      ? Response.json(membersOf(value as AccessList))
      : notFound("The space has no access list");
  });

  routes.on(["PUT", "DELETE"], `${SPACE}/access/:principal`, async (exchange) => {
    if (exchange.req.header("if-match")) {
      throw new ValidationError("A grant or a revoke changes one entry, and takes no If-Match", {
        code: "option",
      });
    }
    const grantee = parseGrantee(exchange.req.param("principal"));
    if (exchange.req.method === "DELETE") {
      return await change(exchange, { writes: [], access: [[grantee, null]] });
    }
    const body = await jsonOf(exchange, SMALL_BODY);
    const level = parseLevel(memberOf(body, "level"));
    checkOptions(body, ["level", "until"], "a grant");
    return await change(exchange, {
      writes: [],
      access: [parseGrant(grantee, level, { until: memberOf(body, "until") })],
    });
  });

  routes.get(`${SPACE}/history`, async (exchange) => {
    const { limit, after } = exchange.req.query();
    return Response.json(
      await ask(
        exchange,
        historyQuestion({ limit: limit === undefined ? undefined : Number(limit), after }),
      ),
    );
  });

  routes.get(
    `${SPACE}/invites`,
    async (exchange) => Response.json(await ask(exchange, { kind: "invites" })),
  );

  routes.post(`${SPACE}/invites`, async (exchange) => {
    const [invite, making] = newInvite(
      callerOf(exchange).space,
      await jsonOf(exchange, SMALL_BODY) as InviteOptions,
    );
    await commit(server, exchange, making);
    return exchange.json(invite, 201);
  });

  routes.delete(
    `${SPACE}/invites/:id`,
    (exchange) => change(exchange, withdrawal(exchange.req.param("id"), callerOf(exchange).space)),
  );

  // The token goes in the body, since proxies log paths. The space in the path is for routers.
  routes.post(`${SPACE}/join`, async (exchange) => {
    const token = memberOf(await jsonOf(exchange, SMALL_BODY), "token");
    return Response.json(await ask(exchange, acceptance(token, callerOf(exchange).space).question));
  });

  routes.get("/api/spaces", async (exchange) => {
    const { principal } = exchange.get("bearer");
    refuseBarred(server.context.settings, principal);
    const entries = await server.tasks.add(
      ({ store }) => store.readMemberships(principal),
      principal,
    );
    return Response.json(
      spaceEntries(Object.fromEntries(entries.map(({ space, level }) => [space, level]))),
    );
  });

  routes.on(["PUT", "DELETE"], "/api/disabled/:principal", async (exchange) => {
    const question = disabling(exchange.req.param("principal"), exchange.req.method === "PUT");
    await ask(exchange, question, directoryOf(question.principal));
    return exchange.body(null, 204);
  });
}
