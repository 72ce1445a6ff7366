import { useViewportSize } from "@mantine/hooks";
import { WIDE } from "../scene/Stage";

/** In CSS pixels: what the shell and the feed take of the window, and what a tile has below its picture. */
const [BESIDE, ABOVE, BELOW_A_PICTURE] = [232, 270, 76];
const NARROWEST_TILE = 230;

/** The fewest with which all tiles are in the window, unless they would be too small. */
export function useFittingColumns(tiles: number): number {
  useViewportSize(); // It renders again on a resize, but says 0 at first.
  const [width, height] = [innerWidth - BESIDE, innerHeight - ABOVE];
  const fit = (columns: number) => Math.ceil(tiles / columns) * (width / columns / WIDE + BELOW_A_PICTURE) <= height;
  let columns = 1;
  while (columns < tiles && !fit(columns) && width / (columns + 1) >= NARROWEST_TILE) columns++;
  return columns;
}
