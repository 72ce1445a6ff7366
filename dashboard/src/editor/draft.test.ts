import fc from "fast-check";
import { expect, test } from "vitest";
import type { Point } from "../api/types";
import { headingOf, KINDS, type Kind } from "../scene/shapes";
import { type Action, draftOf, edit, inPicture, moved } from "./draft";

fc.configureGlobal({ seed: 1, numRuns: 200 });

const share = fc.double({ min: -1, max: 2, noNaN: true });
const anywhere: fc.Arbitrary<Point> = fc.tuple(share, share);
const action = fc.oneof(
  { weight: 6, arbitrary: anywhere.map((point): Action => ({ type: "place", point })) },
  fc.constantFrom(...(Object.keys(KINDS) as Kind[])).map((kind): Action => ({ type: "begin", kind })),
  fc.constantFrom<Action>({ type: "finish" }, { type: "unplace" }, { type: "remove" }, { type: "undo" }),
);
const draft = fc.array(action, { maxLength: 80, size: "max" }).map((actions) => actions.reduce(edit, draftOf([])));

test("whatever is done, shapes are whole, lie in the picture and have names of their own", () => {
  fc.assert(
    fc.property(draft, ({ shapes }) => {
      for (const { kind, points } of shapes) {
        expect(points.length).toBe(KINDS[kind].corners ?? Math.max(points.length, 3));
        expect(points.flat().every((value) => value >= 0 && value <= 1)).toBe(true);
      }
      const names = shapes.flatMap(({ name }) => name ?? []);
      expect(new Set(names).size).toBe(names.length);
    }),
  );
});

test("undoing every step gives back what there was", () => {
  fc.assert(
    fc.property(draft, (edited) => {
      expect(edited.past.reduce((each) => edit(each, { type: "undo" }), edited).shapes).toEqual([]);
    }),
  );
});

test("a shape that is pushed against the edge keeps its form", () => {
  const sides = (points: Point[]) => points.flatMap(([x, y]) => [x - (points[0]?.[0] ?? 0), y - (points[0]?.[1] ?? 0)]);
  fc.assert(
    fc.property(fc.array(anywhere.map(inPicture), { minLength: 2 }), anywhere, (points, step) => {
      expect(sides(moved(points, step))).toEqual(sides(points).map((length) => expect.closeTo(length, 3)));
    }),
  );
});

test.each<[Point, Point, number]>([
  [[0.1, 0.5], [0.9, 0.5], 90],
  [[0.9, 0.5], [0.1, 0.5], 270],
  [[0.5, 0.1], [0.5, 0.9], 180],
])("forward over the line from %j to %j points %i degrees clockwise from the right", (from, to, degrees) => {
  expect(headingOf([from, to], "forward", 16 / 9)).toBeCloseTo(degrees);
});
