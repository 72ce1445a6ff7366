import { createHashRouter } from "react-router";
import { Wall } from "../live/Wall";
import { Broken, NotFound } from "./Broken";
import { Shell } from "./Shell";

/** The wall comes with the page. The other views are fetched when they are opened, or once the wall is up. */
const LATER = [
  { path: "cameras", lazy: () => import("../cameras/Cameras") },
  { path: "cameras/:id/:tab?", lazy: () => import("../cameras/CameraPage") },
  { path: "vehicles", lazy: () => import("../vehicles/Vehicles") },
  { path: "vehicles/:id", lazy: () => import("../vehicles/VehiclePage") },
  { path: "vehicles/:id/similar", lazy: () => import("../vehicles/Similar") },
  { path: "reports", lazy: () => import("../reports/Reports") },
  { path: "reports/vehicles", lazy: () => import("../reports/Counted") },
  { path: "system/:tab?", lazy: () => import("../system/System") },
];
const PREFETCH_AFTER_MS = 1500;

export function createRouter() {
  setTimeout(() => Promise.allSettled(LATER.map(({ lazy }) => lazy())), PREFETCH_AFTER_MS);
  const views = [{ index: true, Component: Wall }, ...LATER, { path: "*", Component: NotFound }];
  return createHashRouter([
    { Component: Shell, HydrateFallback: () => null, children: [{ ErrorBoundary: Broken, children: views }] },
  ]);
}
