import { Box, useComputedColorScheme } from "@mantine/core";
import {
  BarElement,
  CategoryScale,
  Chart,
  type ChartOptions,
  Legend,
  LinearScale,
  type Plugin,
  Tooltip,
} from "chart.js";
import { Bar } from "react-chartjs-2";

Chart.register(BarElement, CategoryScale, LinearScale, Legend, Tooltip);
Chart.defaults.font.family = "Inter, system-ui, sans-serif";

const HATCH_PX = 7;

/** Hatches behind each bar as strongly as its interval went unanalysed, so that an outage is no empty road. */
const outages: Plugin<"bar", { shares: number[]; color: string }> = {
  id: "outages",
  beforeDatasetsDraw({ ctx: pen, chartArea: { left, top, width, height } }, _args, { shares, color }) {
    if (!shares.length) return;
    const tile = new OffscreenCanvas(HATCH_PX, HATCH_PX);
    const hatch = tile.getContext("2d") as OffscreenCanvasRenderingContext2D;
    hatch.fillStyle = color;
    for (let step = 0; step < HATCH_PX; step++) hatch.fillRect(step, HATCH_PX - 1 - step, 1, 1);
    const edge = (at: number) => Math.round(left + (at * width) / shares.length);
    pen.save();
    pen.fillStyle = pen.createPattern(tile, "repeat") ?? color;
    shares.forEach((share, at) => {
      pen.globalAlpha = share;
      pen.fillRect(edge(at), top, edge(at + 1) - edge(at), height);
    });
    pen.restore();
  },
};

interface Props {
  /** What it shows, for those who cannot see it. */
  label: string;
  ticks: string[];
  series: { label: string; color: string; values: (number | null)[] }[];
  /** For each bar, the share of its time that was not analysed. */
  missing?: number[];
  titleOf(bar: number): string | string[];
  onPick?(series: number, bar: number): void;
  height: number;
}

export function Bars({ label, ticks, series, missing = [], titleOf, onPick, height }: Props) {
  const dark = useComputedColorScheme() === "dark";
  const [text, grid] = dark ? ["#94a0b2", "#2a3340"] : ["#5d6877", "#e8ecf1"];
  const hit = (chart: Chart, event: Event | null) =>
    event && onPick && chart.getElementsAtEventForMode(event, "nearest", { intersect: true }, false)[0];
  const options: ChartOptions<"bar"> = {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: "index", intersect: false },
    onHover: ({ native }, _bars, chart) => {
      chart.canvas.style.cursor = hit(chart, native) ? "pointer" : "";
    },
    onClick: ({ native }, _bars, chart) => {
      const bar = hit(chart, native);
      if (bar) onPick?.(bar.datasetIndex, bar.index);
    },
    scales: {
      x: {
        stacked: true,
        grid: { display: false },
        border: { color: grid },
        ticks: { color: text, maxRotation: 0, autoSkipPadding: 24 },
      },
      y: {
        stacked: true,
        grid: { color: grid },
        border: { display: false },
        ticks: { color: text, precision: 0, maxTicksLimit: 6 },
      },
    },
    plugins: {
      legend: {
        display: series.length > 1,
        position: "bottom",
        labels: { color: text, boxWidth: 10, boxHeight: 10, useBorderRadius: true, borderRadius: 3 },
      },
      tooltip: { boxPadding: 4, callbacks: { title: ([first]) => titleOf(first?.dataIndex ?? 0) } },
      ...{ outages: { shares: missing, color: `${text}a0` } },
    },
  };
  const datasets = series.map((each) => ({
    label: each.label,
    data: each.values,
    backgroundColor: each.color,
    categoryPercentage: 0.94,
    maxBarThickness: 90,
  }));
  return (
    <Box h={height} pos="relative">
      <Bar aria-label={label} data={{ labels: ticks, datasets }} options={options} plugins={[outages]} />
    </Box>
  );
}
