import { expose } from "comlink";

expose((value: number) => value);
