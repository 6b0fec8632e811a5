import { exposeRuntime } from "@postern/runtime/worker";
import { Contacts } from "./contacts.ts";
import { Home } from "./home.tsx";
import { Room } from "./room.tsx";

exposeRuntime({ patterns: [Contacts, Home, Room] });
