// The app's patterns: for its worker, and for a server that is to run them.
export { Contacts } from "./contacts.ts";
export { Home } from "./home.tsx";
export { Room } from "./room.tsx";
