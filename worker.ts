/**
 * The worker's side of Postern: `exposeRuntime` for an app's own worker entry file, and
 * `PiecesController` and `openStorage` for a script that works on its own thread.
 *
 * @module
 */
export { PiecesController } from "./host/controller/controller.ts";
export type {
  CollectionPlace,
  ControllerOptions,
  LinkOptions,
  PlaceOptions,
  ReadOptions,
  RoomOptions,
} from "./host/controller/options.ts";
export * from "./worker/mod.ts";
