/** Shares one run of a job among all who ask for the same key while it is in flight. */
export class SingleFlight<Key, Result> {
  readonly #flights = new Map<Key, Promise<Result>>();
  readonly #job: (key: Key) => Promise<Result>;

  constructor(job: (key: Key) => Promise<Result>) {
    this.#job = job;
  }

  /** The run in flight for `key`, if there is one. */
  join(key: Key): Promise<Result> | undefined {
    return this.#flights.get(key);
  }

  run(key: Key): Promise<Result> {
    return this.join(key) ?? this.#start(key);
  }

  #start(key: Key): Promise<Result> {
    const flight = this.#job(key);
    this.#flights.set(key, flight);
    // This callback is registered before any caller's, so a caller who asks again on hearing the
    // result starts a new run.
    const land = () => this.#flights.delete(key);
    flight.then(land, land);
    return flight;
  }
}
