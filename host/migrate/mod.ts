/**
 * Migrates what is stored at older schema versions, in every space.
 *
 * @module
 */
export { migrate } from "./migrate.ts";
export type { Declared, MigrateOptions, Scoped } from "./options.ts";
export type { MigrationProblem, MigrationProgress, MigrationReport } from "./report.ts";
