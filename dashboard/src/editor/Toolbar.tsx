import { Button, ColorSwatch, Group, Text } from "@mantine/core";
import type { Dispatch } from "react";
import { KINDS, type Kind } from "../scene/shapes";
import { type Action, canFinish, type Draft } from "./draft";

const HOW: Record<Kind, string> = {
  line: "Mark both ends of a line across the road, where vehicles are large and apart.",
  zone: "Mark the corners of an area, to count visits and how long they last.",
  leg: "Mark the corners of one arm of the junction, across both directions. Leave the middle free.",
  calibration: "Mark four points on the road in order, such as the ends of lane markings, whose distances you know.",
  mask: "Mark the corners of an area in which vehicles are to be ignored.",
  region: "Mark the corners of the only area in which vehicles are to be looked for.",
};
const DRAWING_KEYS = "Arrows move the cross, faster with Shift. Space marks a point, Enter finishes, Escape cancels.";
const MOVING = "Drag it or its points. On a point, arrows move it, + adds one after it, and Delete removes it.";
const IDLE = "Choose what to draw, or pick a shape by its outline. The thin arrows are the paths of recent vehicles.";

interface Props {
  draft: Draft;
  dispatch: Dispatch<Action>;
}

export function Toolbar({ draft: { shapes, drawing }, dispatch }: Props) {
  const tools = (Object.keys(KINDS) as Kind[]).map((kind) => ({
    ...KINDS[kind],
    active: drawing?.kind === kind,
    full: shapes.filter((shape) => shape.kind === kind).length >= KINDS[kind].most,
    toggle: () => dispatch(drawing?.kind === kind ? { type: "cancel" } : { type: "begin", kind }),
  }));
  return (
    <Group gap={6} role="group" aria-label="Draw">
      {tools.map(({ label, color, active, full, toggle }) => (
        <Button
          key={label}
          size="xs"
          variant={active ? "filled" : "default"}
          aria-pressed={active}
          disabled={full}
          onClick={toggle}
          leftSection={<ColorSwatch color={color} size={11} />}
        >
          {label}
        </Button>
      ))}
      {drawing && canFinish(drawing) && (
        <Button size="xs" variant="light" ml="auto" onClick={() => dispatch({ type: "finish" })}>
          Finish
        </Button>
      )}
    </Group>
  );
}

export function Instructions({ id, draft: { drawing, selected } }: { id: string; draft: Draft }) {
  const text = drawing ? `${HOW[drawing.kind]} ${DRAWING_KEYS}` : selected === undefined ? IDLE : MOVING;
  return (
    <Text id={id} size="xs" c="dimmed" mih={34} aria-live="polite">
      {text}
    </Text>
  );
}
