import { IconArrowNarrowRight } from "@tabler/icons-react";
import { Link } from "react-router";
import { useSignal } from "../api/signal";
import type { Camera } from "../api/types";
import { countedAddress } from "../reports/audit";
import { aspectOf } from "../scene/Stage";
import { DIRECTIONS, directionName, headingOf } from "../scene/shapes";
import { number, plural } from "../text/format";
import { cameraAddress } from "../ui/address";
import styles from "./live.module.css";
import { countOf, type Tallies } from "./tallies";
import type { Traffic } from "./traffic";

interface Props {
  camera: Camera;
  traffic: Traffic;
  tallies: Tallies | undefined;
  mostLines?: number;
}

/** Each count leads to the vehicles behind it. */
export function Counts({ camera, traffic, tallies, mostLines = Infinity }: Props) {
  const marks = useSignal(traffic.marksOf(camera.id));
  const counted = (line?: string, direction?: string) => ({
    text: number(tallies && countOf(tallies, marks, camera, line, direction)),
    to: countedAddress({
      of: line ? "crossings" : "vehicles",
      camera: camera.id,
      since: tallies?.period.since,
      line,
      direction,
    }),
  });
  const arrivals = counted();
  const lines = camera.lines.slice(0, mostLines).map((line) => ({
    name: line.name,
    ways: DIRECTIONS.map((direction) => ({
      name: directionName(line, direction),
      rotate: `${headingOf(line.points, direction, aspectOf(camera))}deg`,
      ...counted(line.name, directionName(line, direction)),
    })),
  }));
  const more = camera.lines.length - lines.length;
  return (
    <div className={styles.counts}>
      <div>
        <span>{tallies && !tallies.period.since ? "Vehicles in all" : "Vehicles today"}</span>
        <Link to={arrivals.to} aria-label={`Vehicles: ${arrivals.text}`}>
          <b>{arrivals.text}</b>
        </Link>
      </div>
      {lines.map(({ name, ways }) => (
        <div key={name}>
          <span>{name}</span>
          {ways.map((way) => (
            <Link key={way.name} to={way.to} title={way.name} aria-label={`${name}, ${way.name}: ${way.text}`}>
              <IconArrowNarrowRight size={15} style={{ rotate: way.rotate }} aria-hidden />
              <span>{way.name}</span>
              <b>{way.text}</b>
            </Link>
          ))}
        </div>
      ))}
      {more > 0 && <Link to={cameraAddress(camera.id)}>{plural(more, "more line")}</Link>}
    </div>
  );
}
