import { BASE, reachable } from "./client";
import { token } from "./session";

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 5000;

interface Listener {
  /** Asked anew for each connection. */
  query(): Record<string, string | string[]>;
  opened?(): void;
  received(data: string | ArrayBuffer): void;
}

/** A WebSocket that connects again until it is closed. */
export class Socket {
  private socket?: WebSocket;
  private timer?: number;
  private delay = FIRST_RETRY_MS;

  constructor(
    private readonly path: string,
    private readonly listener: Listener,
  ) {
    this.timer = setTimeout(() => this.connect());
  }

  private connect(): void {
    // Browsers put off a WebSocket for longer after each failure, so the page's requests do the knocking.
    if (!reachable.get()) {
      this.timer = setTimeout(() => this.connect(), FIRST_RETRY_MS);
      return;
    }
    const url = new URL(`${BASE.replace("http", "ws")}${this.path}`);
    for (const [name, values] of Object.entries({ ...this.listener.query(), token: token.get() ?? "" })) {
      for (const value of [values].flat()) url.searchParams.append(name, value);
    }
    this.socket = new WebSocket(url);
    this.socket.binaryType = "arraybuffer";
    this.socket.onopen = () => this.listener.opened?.();
    this.socket.onmessage = ({ data }) => {
      this.delay = FIRST_RETRY_MS;
      this.listener.received(data);
    };
    this.socket.onclose = () => {
      this.timer = setTimeout(() => this.connect(), this.delay);
      this.delay = Math.min(2 * this.delay, LAST_RETRY_MS);
    };
  }

  /** Lost unless it is connected. */
  send(message: object): void {
    if (this.socket?.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(message));
  }

  close(): void {
    clearTimeout(this.timer);
    const { socket } = this;
    if (!socket) return;
    socket.onclose = socket.onmessage = null;
    socket.onopen = () => socket.close(); // Closing in mid-handshake is logged as an error.
    if (socket.readyState === WebSocket.OPEN) socket.close();
  }
}
