// The parts of `ws` that we use. `@types/ws` would bring a second `@types/node`, whose globals clash
// with Deno's in every app that imports Postern.

export class WebSocket {
  constructor(url: string, options: { perMessageDeflate: boolean });
  readonly OPEN: number;
  readonly readyState: number;
  readonly bufferedAmount: number;
  onmessage: (event: { data: unknown }) => void;
  onerror: (event: { message?: string }) => void;
  onclose: (event: { code: number }) => void;
  on(event: "message", listener: (data: Uint8Array, isBinary: boolean) => void): void;
  on(event: "error", listener: (error: Error) => void): void;
  on(event: "close", listener: () => void): void;
  send(text: string, written?: () => void): void;
  pause(): void;
  resume(): void;
  close(): void;
  terminate(): void;
}

export default WebSocket;

export class WebSocketServer {
  constructor(options: {
    noServer: true;
    clientTracking: boolean;
    maxPayload: number;
    closeTimeout: number;
    verifyClient(
      info: { origin: string | undefined },
      done: (accept: boolean, status: number, message: string) => void,
    ): void;
  });
  handleUpgrade(
    request: unknown,
    stream: unknown,
    head: unknown,
    upgraded: (socket: WebSocket) => void,
  ): void;
}
