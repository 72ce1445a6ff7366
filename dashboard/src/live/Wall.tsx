import { Button, Paper, SegmentedControl, TextInput } from "@mantine/core";
import { useInputState, useLocalStorage } from "@mantine/hooks";
import { IconSearch } from "@tabler/icons-react";
import { Link } from "react-router";
import { isRunning, useCameraNames, useCameras, useIsAdmin } from "../api/hooks";
import type { Camera } from "../api/types";
import { matching, NoCameras, summaryOf } from "../cameras/listing";
import { StateDot } from "../cameras/State";
import { WIDE } from "../scene/Stage";
import { cameraAddress } from "../ui/address";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Counts } from "./Counts";
import { useFittingColumns } from "./columns";
import { Feed } from "./Feed";
import styles from "./live.module.css";
import { Screen } from "./Screen";
import { useTallies } from "./tallies";
import { useTraffic } from "./traffic";

const COLUMNS = [{ value: "auto", label: "Auto" }, "1", "2", "3", "4", "6"];
const FINDER_FROM = 7;

export function Wall() {
  const cameras = useCameras();
  return (
    <Loaded query={cameras}>
      {(all) =>
        all.length ? (
          <Tiles cameras={all} />
        ) : (
          <Page title="Live">
            <NoCameras />
          </Page>
        )
      }
    </Loaded>
  );
}

/** Finished recordings and disabled cameras come last. */
const resting = ({ state }: Camera) => Number(state === "finished" || state === "disabled");

function Tiles({ cameras }: { cameras: Camera[] }) {
  const traffic = useTraffic();
  const talliesOf = useTallies(cameras, traffic);
  const nameOf = useCameraNames();
  const isAdmin = useIsAdmin();
  const [sought, seek] = useInputState("");
  const [chosen, choose] = useLocalStorage({
    key: "dave.columns",
    defaultValue: "auto",
    getInitialValueInEffect: false,
  });
  const shown = matching(cameras, sought).toSorted((one, other) => resting(one) - resting(other));
  const fitting = useFittingColumns(shown.filter((camera) => !resting(camera)).length || shown.length);
  const columns = Number(chosen) || fitting;
  const wantsLine = (camera: Camera) => isAdmin && isRunning(camera) && camera.lines.length === 0;
  const actions = (
    <>
      {(cameras.length >= FINDER_FROM || sought) && (
        <TextInput
          size="xs"
          aria-label="Find a camera"
          placeholder="Find a camera"
          leftSection={<IconSearch size={14} />}
          value={sought}
          onChange={seek}
        />
      )}
      {cameras.length > 1 && (
        <SegmentedControl
          size="xs"
          aria-label="Columns"
          data={COLUMNS}
          value={chosen}
          onChange={choose}
          visibleFrom="sm"
        />
      )}
    </>
  );
  return (
    <Page title="Live" hint={summaryOf(cameras)} actions={actions}>
      <Feed traffic={traffic} />
      <div className={styles.wall} style={{ "--columns": columns } as object}>
        {shown.map((camera) => (
          <Paper key={camera.id} component="article" className={styles.tile} aria-label={nameOf(camera.id)}>
            <Screen camera={camera} traffic={traffic} screen={WIDE}>
              <Link to={cameraAddress(camera.id)} className={styles.name}>
                <StateDot camera={camera} />
                <span>{nameOf(camera.id)}</span>
              </Link>
              {wantsLine(camera) && (
                <Button
                  component={Link}
                  to={cameraAddress(camera.id, "rules")}
                  className={styles.prompt}
                  size="compact-xs"
                  color="dark.6"
                >
                  Draw a counting line
                </Button>
              )}
            </Screen>
            <Counts camera={camera} traffic={traffic} tallies={talliesOf(camera)} mostLines={columns > 2 ? 2 : 4} />
          </Paper>
        ))}
      </div>
    </Page>
  );
}
