import type { LiveFrame, Point, Vehicle } from "../api/types";
import type { Size } from "../scene/Stage";
import { CATEGORY_COLORS, describe } from "../text/vehicles";

const TRAIL_MS = 2500;
const UNVERIFIED = "#ffffffb0";
const LABEL_HEIGHT = 16;
/** Narrower boxes than this go without words, which would hide the traffic. */
const LABELLED_PX = 26;

type Box = LiveFrame["vehicles"][number]["box"];

/** Paints a picture with its own boxes in one go, so that they are always in step. */
export class Painter {
  private trails = new Map<string, { time: number; at: Point }[]>();

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly known: (id: string) => Vehicle | undefined,
  ) {}

  paint(frame: LiveFrame, picture: ImageBitmap, { width, height }: Size): void {
    const { canvas } = this;
    const pen = canvas.getContext("2d", { alpha: false });
    if (!pen) return;
    const [columns, rows] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
    if (canvas.width !== columns || canvas.height !== rows) Object.assign(canvas, { width: columns, height: rows });
    pen.setTransform(columns / width, 0, 0, rows / height, 0, 0);
    pen.drawImage(picture, 0, 0, width, height);
    Object.assign(pen, { lineWidth: width > 480 ? 2 : 1.25, lineJoin: "round", font: "600 11px Inter, sans-serif" });
    this.follow(frame);
    for (const { id, box } of frame.vehicles) {
      const vehicle = this.known(id);
      const edges: Box = [box[0] * width, box[1] * height, box[2] * width, box[3] * height];
      pen.strokeStyle = pen.fillStyle = CATEGORY_COLORS[vehicle?.category.value ?? ""] ?? UNVERIFIED;
      pen.beginPath();
      for (const { at } of this.trails.get(id) ?? []) pen.lineTo(at[0] * width, at[1] * height);
      pen.roundRect(edges[0], edges[1], edges[2] - edges[0], edges[3] - edges[1], 2);
      pen.stroke();
      if (vehicle && edges[2] - edges[0] >= LABELLED_PX) label(pen, describe(vehicle), edges, width);
    }
    Object.assign(canvas.dataset, { frame: frame.frame, boxes: frame.vehicles.length });
  }

  private follow(frame: LiveFrame): void {
    const time = Date.parse(frame.time);
    this.trails = new Map(
      frame.vehicles.map(({ id, box: [left, , right, bottom] }) => {
        const before = this.trails.get(id)?.filter((point) => time - point.time < TRAIL_MS) ?? [];
        return [id, [...before, { time, at: [(left + right) / 2, bottom] }]];
      }),
    );
  }
}

function label(pen: CanvasRenderingContext2D, text: string, [left, top]: Box, pictureWidth: number): void {
  const width = pen.measureText(text).width + 11;
  const [x, y] = [Math.min(left - 1, pictureWidth - width), Math.max(top - LABEL_HEIGHT, 0)];
  pen.fillRect(x, y, 3, LABEL_HEIGHT);
  pen.fillStyle = "#0a0d12c8";
  pen.fillRect(x + 3, y, width - 3, LABEL_HEIGHT);
  pen.fillStyle = "#fff";
  pen.fillText(text, x + 7, y + 12);
}
