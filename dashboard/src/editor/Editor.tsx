import { Button, Group, Paper, Stack, Text } from "@mantine/core";
import { useHotkeys, useWindowEvent } from "@mantine/hooks";
import { notifications } from "@mantine/notifications";
import { useMutation } from "@tanstack/react-query";
import { useId, useReducer, useState } from "react";
import { useBlocker, useNavigate } from "react-router";
import { api, dataOf, http, SHOWS_ERROR } from "../api/client";
import { ofCamera } from "../api/hooks";
import type { Camera } from "../api/types";
import { Traces } from "../scene/Figures";
import { aspectOf, Stage } from "../scene/Stage";
import { areasOf, rulesOf, type Shape, shapesOf } from "../scene/shapes";
import { useStill } from "../scene/still";
import { cameraAddress } from "../ui/address";
import { Ask } from "../ui/Confirm";
import { WithAside } from "../ui/Layout";
import { Failure } from "../ui/Loaded";
import { Panel } from "../ui/Page";
import { Board } from "./Board";
import { draftOf, edit, unfinished } from "./draft";
import { Inspector } from "./Inspector";
import { Pen } from "./Pen";
import { Recount } from "./Recount";
import { Instructions, Toolbar } from "./Toolbar";

const RECENT_PATHS = 200;

export function Editor({ camera }: { camera: Camera }) {
  const [saved, setSaved] = useState(() => shapesOf(camera));
  const [draft, dispatch] = useReducer(edit, saved, draftOf);
  const changed = JSON.stringify(draft.shapes) !== JSON.stringify(saved);
  const still = useStill(camera, { connecting: true });
  const paths = api.useQuery(
    "get",
    "/v1/cameras/{camera_id}/paths",
    { params: { path: { camera_id: camera.id }, query: { limit: RECENT_PATHS } } },
    { refetchInterval: ({ state }) => (state.data?.items.length ?? 0) < RECENT_PATHS && 10_000 },
  );
  const aspect = still.data?.aspect ?? aspectOf(camera);
  const instructions = useId();
  const undo = () => dispatch({ type: "undo" });
  useHotkeys([["mod+z", undo]]);

  const navigate = useNavigate();
  const store = async (shapes: Shape[]) => {
    const fault = unfinished(shapes);
    if (fault) throw new Error(fault);
    const body = { ...rulesOf(shapes), ...areasOf(shapes) };
    const stored = shapesOf(await dataOf(http.PATCH("/v1/cameras/{camera_id}", { ...ofCamera(camera.id), body })));
    setSaved(stored);
    dispatch({ type: "reset", shapes: stored });
  };
  const save = useMutation({
    ...SHOWS_ERROR,
    mutationFn: store,
    onSuccess: () => notifications.show({ message: "The rules are saved." }),
  });
  const start = useMutation({
    mutationFn: () =>
      store(draft.shapes).then(() =>
        http.PATCH("/v1/cameras/{camera_id}", { ...ofCamera(camera.id), body: { enabled: true } }),
      ),
    onSuccess: () => navigate(cameraAddress(camera.id)),
  });

  const aside = (
    <Panel title="Rules" hint={changed && "Not saved yet"}>
      <Inspector draft={draft} aspect={aspect} dispatch={dispatch} />
      <Failure error={save.variables === draft.shapes && save.error} />
      <Group gap="xs" grow>
        <Button variant="default" disabled={draft.past.length === 0} onClick={undo}>
          Undo
        </Button>
        <Button disabled={!changed} loading={save.isPending} onClick={() => save.mutate(draft.shapes)}>
          Save
        </Button>
      </Group>
      {!camera.enabled && (
        <Button color="green.9" loading={start.isPending} onClick={() => start.mutate()}>
          Save and start analysing
        </Button>
      )}
    </Panel>
  );
  return (
    <Stack>
      <WithAside aside={aside}>
        <Stack gap={8}>
          <Toolbar draft={draft} dispatch={dispatch} />
          <Paper withBorder={false}>
            <Stage aspect={aspect}>
              {(size) => (
                <>
                  {still.data && <img src={still.data.url} alt="A frame from the camera" draggable={false} />}
                  <svg aria-hidden="true">{paths.data && <Traces traces={paths.data.items} {...size} />}</svg>
                  <Board draft={draft} size={size} dispatch={dispatch} />
                  {draft.drawing && (
                    <Pen
                      key={draft.drawing.kind}
                      drawing={draft.drawing}
                      size={size}
                      dispatch={dispatch}
                      describedBy={instructions}
                    />
                  )}
                </>
              )}
            </Stage>
          </Paper>
          {!still.data && !still.isFetching && (
            <Text size="sm">
              There is no picture to draw on: {still.error?.message ?? `the camera is ${camera.state}`}.
            </Text>
          )}
          <Instructions id={instructions} draft={draft} />
        </Stack>
      </WithAside>
      {!!paths.data?.items.length && <Recount camera={camera} shapes={draft.shapes} />}
      {changed && <Unsaved />}
    </Stack>
  );
}

function Unsaved() {
  const blocker = useBlocker(true);
  useWindowEvent("beforeunload", (event) => event.preventDefault());
  if (blocker.state !== "blocked") return null;
  return (
    <Ask question="Leave without saving?" action="Leave" onConfirm={blocker.proceed} onCancel={blocker.reset}>
      Your changes to the rules would be lost.
    </Ask>
  );
}
