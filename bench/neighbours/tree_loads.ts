// The load of a large organisation.
import { Identity } from "../../mod.ts";
import { Audience } from "../support/audience.ts";
import { FULL_SIZE, makeCompany, NESTING } from "../support/company.ts";
import { connect, type Load, MIB } from "./load.ts";

/** With 50 projects each, they have 1,000 sessions. */
const STAFF = 20;

export const TREE_LOADS: Record<string, Load> = {
  /** Loads the tree, lists the admin's spaces, takes a group from 1,000 sessions, and offboards the staff. */
  "organisation": {
    // The tree is larger than this, so it leaves the cache when its maker has gone.
    serveArgs: ["--cache-bytes", `${4 * MIB}`],
    async prepare(site) {
      const identity = await Identity.generate();
      const staff = await Promise.all(Array.from({ length: STAFF }, () => connect(site)));
      const maker = await connect(site, identity);
      const { org, teams, projects } = await makeCompany(
        maker,
        FULL_SIZE,
        staff.map(({ principal }) => principal),
      );
      await maker.close();
      const admin = await connect(site, identity);
      const theirs = projects.filter((_, i) => [2, 3].includes(i % FULL_SIZE.groups));
      const [outer, inner] = [teams[NESTING - 2], `group:${teams[NESTING - 3]}`];
      return async () => {
        await admin.synced(org);
        await admin.spaces().get();
        const audience = await Audience.open(staff, theirs);
        await audience.loses(() => admin.revokeSpaceAccess(outer, inner));
        await audience.regains(() => admin.grantSpaceAccess(outer, inner, "READ"));
        await audience.loses(() =>
          Promise.all(staff.map(({ principal }) => admin.revokeSpaceAccess(org, principal)))
        );
      };
    },
  },
};
