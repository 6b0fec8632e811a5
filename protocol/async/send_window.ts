interface SendWindowOptions {
  /** How much may be on its way, in the unit of `sent`. */
  readonly size: number;
  /** Resolves once the receiver has taken all that was sent before the call. It never rejects. */
  confirm(): Promise<unknown>;
  /** Called when there is room after a confirmation. */
  opened(): void;
}

/** Bounds what has been sent and not yet taken. It asks the receiver to confirm once it is half full. */
export class SendWindow {
  readonly #options: SendWindowOptions;
  #unconfirmed = 0;
  #isAsking = false;

  constructor(options: SendWindowOptions) {
    this.#options = options;
  }

  get isFull(): boolean {
    return this.#unconfirmed >= this.#options.size;
  }

  sent(amount: number): void {
    this.#unconfirmed += amount;
    this.#ask();
  }

  #ask(): void {
    const asked = this.#unconfirmed;
    if (this.#isAsking || asked < this.#options.size / 2) return;
    this.#isAsking = true;
    this.#options.confirm().then(() => {
      this.#isAsking = false;
      this.#unconfirmed -= asked;
      this.#ask();
      if (!this.isFull) this.#options.opened();
    });
  }
}
