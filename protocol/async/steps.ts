/** Long synchronous work, which yields after each short step so that its caller can pause it. */
export type Steps<T> = Generator<void, T, void>;
