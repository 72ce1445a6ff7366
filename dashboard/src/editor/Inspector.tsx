import {
  Button,
  Checkbox,
  ColorSwatch,
  NumberInput,
  Select,
  SimpleGrid,
  Stack,
  Text,
  TextInput,
  UnstyledButton,
} from "@mantine/core";
import { IconArrowNarrowRight } from "@tabler/icons-react";
import type { Dispatch } from "react";
import { DIRECTIONS, type Direction, directionName, headingOf, KINDS, type Shape, titleOf } from "../scene/shapes";
import { orNull, type Typed } from "../ui/numbers";
import type { Action, Draft } from "./draft";
import styles from "./editor.module.css";

const SIDES = ["1 to 2", "2 to 3", "3 to 4", "4 to 1", "1 to 3"];
const EITHER = "either";

interface Props {
  draft: Draft;
  aspect: number;
  dispatch: Dispatch<Action>;
}

/** The list of rules, with the fields of the one that is picked. */
export function Inspector({ draft: { shapes, selected, fresh }, aspect, dispatch }: Props) {
  const change = (fields: Partial<Shape>) => dispatch({ type: "change", fields, gesture: String(Object.keys(fields)) });
  if (shapes.length === 0) {
    return (
      <Text size="sm" c="dimmed">
        Nothing is drawn yet. A line counts the vehicles that cross it, in each direction.
      </Text>
    );
  }
  return (
    <Stack gap={2}>
      {shapes.map((shape, index) => (
        <div key={index}>
          <UnstyledButton
            className={styles.rule}
            aria-pressed={index === selected}
            onClick={() => dispatch({ type: "select", index: index === selected ? undefined : index })}
          >
            <ColorSwatch color={KINDS[shape.kind].color} size={11} />
            <Text span size="sm" fw={550} flex={1} truncate>
              {titleOf(shape)}
            </Text>
            <Text span size="xs" c="dimmed">
              {KINDS[shape.kind].named && shape.kind}
            </Text>
          </UnstyledButton>
          {index === selected && (
            <Stack gap="xs" p="xs">
              <Fields shape={shape} fresh={fresh} aspect={aspect} change={change} />
              <Button
                size="compact-sm"
                variant="subtle"
                color="red"
                ml="auto"
                onClick={() => dispatch({ type: "remove" })}
              >
                Remove
              </Button>
            </Stack>
          )}
        </div>
      ))}
    </Stack>
  );
}

interface FieldProps {
  shape: Shape;
  fresh?: boolean;
  aspect: number;
  change(fields: Partial<Shape>): void;
}

function Fields(props: FieldProps) {
  const { shape, fresh, change } = props;
  return (
    <>
      {KINDS[shape.kind].named && (
        <TextInput
          label="Name"
          description={fresh ? undefined : "Reports go by it: a new name starts a new history."}
          maxLength={64}
          value={shape.name}
          onChange={({ target }) => change({ name: target.value })}
          autoFocus={fresh}
          onFocus={({ target }) => target.select()}
        />
      )}
      {shape.kind === "line" && <LineFields {...props} />}
      {shape.kind === "calibration" && <CalibrationFields {...props} />}
      {shape.kind === "zone" && (
        <NumberInput
          label="Report a stop after, in seconds"
          placeholder="Never"
          min={1}
          value={shape.max_stop_seconds ?? ""}
          onChange={(typed) => change({ max_stop_seconds: orNull(typed) })}
        />
      )}
    </>
  );
}

function LineFields({ shape, aspect, change }: FieldProps) {
  const lawful = [
    { value: EITHER, label: "Both" },
    ...DIRECTIONS.map((value) => ({ value, label: `Only ${directionName(shape, value)}` })),
  ];
  return (
    <>
      {DIRECTIONS.map((direction) => (
        <TextInput
          key={direction}
          aria-label={`Name for ${direction}`}
          label={direction === "forward" && "Directions"}
          placeholder={direction}
          maxLength={64}
          leftSection={
            <IconArrowNarrowRight size={18} style={{ rotate: `${headingOf(shape.points, direction, aspect)}deg` }} />
          }
          value={shape[`${direction}_name`] ?? ""}
          onChange={({ target }) => change({ [`${direction}_name`]: target.value || null })}
        />
      ))}
      <Select
        label="Lawful direction"
        data={lawful}
        value={shape.one_way ?? EITHER}
        onChange={(value) => change({ one_way: value === EITHER ? null : (value as Direction) })}
      />
    </>
  );
}

function CalibrationFields({ shape: { distances_m: distances = [] }, fresh, change }: FieldProps) {
  const rectangle = distances.length === 2;
  const set = (side: number, typed: Typed) => change({ distances_m: distances.with(side, Number(typed) || 0) });
  return (
    <>
      <SimpleGrid cols={2} spacing="xs">
        {distances.map((metres, side) => (
          <NumberInput
            key={SIDES[side]}
            label={`Point ${SIDES[side]}`}
            rightSection="m"
            allowNegative={false}
            allowedDecimalSeparators={[".", ","]}
            autoFocus={fresh && side === 0}
            value={metres || ""}
            onChange={(typed) => set(side, typed)}
          />
        ))}
      </SimpleGrid>
      <Checkbox
        label="On the road, they make a rectangle"
        checked={rectangle}
        onChange={() => change({ distances_m: rectangle ? [...distances, 0, 0, 0] : distances.slice(0, 2) })}
      />
    </>
  );
}
