import { Socket } from "../api/socket";
import type { LiveFrame } from "../api/types";

/** 480 and 960 pixels. */
export type PictureSize = "small" | "large";
type Watcher = (frame: LiveFrame, jpeg: Blob) => void;

const CAMERAS_ON_A_SOCKET = 64;

/** One socket for all pictures of a size. It asks for just the cameras that are on screen, and closes with the last. */
class Feed {
  private readonly watchers = new Map<string, Watcher>();
  private socket?: Socket;
  private timer?: number;

  constructor(private readonly size: PictureSize) {}

  watch(camera: string, watcher: Watcher): () => void {
    this.watchers.set(camera, watcher);
    this.changed();
    return () => {
      if (this.watchers.get(camera) === watcher) this.watchers.delete(camera);
      this.changed();
    };
  }

  /** Tiles come and go by the row, and one message serves for all of them. */
  private changed(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.subscribe());
  }

  private subscribe(): void {
    if (this.watchers.size === 0) {
      this.socket?.close();
      this.socket = undefined;
      return;
    }
    this.socket ??= new Socket("/v1/live", {
      query: () => ({ feed: this.size, camera: this.cameras() }),
      opened: () => this.subscribe(),
      received: (message) => this.deliver(message as ArrayBuffer),
    });
    this.socket.send({ feed: this.size, cameras: this.cameras() });
  }

  private cameras(): string[] {
    return [...this.watchers.keys()].slice(0, CAMERAS_ON_A_SOCKET);
  }

  private deliver(message: ArrayBuffer): void {
    const length = new DataView(message).getUint32(0);
    const frame: LiveFrame = JSON.parse(new TextDecoder().decode(new Uint8Array(message, 4, length)));
    this.watchers.get(frame.camera)?.(frame, new Blob([new Uint8Array(message, 4 + length)], { type: "image/jpeg" }));
  }
}

export const feeds: Record<PictureSize, Feed> = { small: new Feed("small"), large: new Feed("large") };
