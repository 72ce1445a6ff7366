import { createHashRouter } from "react-router";
import { Wall } from "../live/Wall";
import { Broken, NotFound } from "./Broken";
import { Shell } from "./Shell";

/** The wall comes with the page. Every other view is fetched when it is first opened. */
export const createRouter = () =>
  createHashRouter([
    {
      Component: Shell,
      HydrateFallback: () => null,
      children: [
        {
          ErrorBoundary: Broken,
          children: [
            { index: true, Component: Wall },
            { path: "cameras", lazy: () => import("../cameras/Cameras") },
            { path: "cameras/:id/:tab?", lazy: () => import("../cameras/CameraPage") },
            { path: "vehicles", lazy: () => import("../vehicles/Vehicles") },
            { path: "vehicles/:id", lazy: () => import("../vehicles/VehiclePage") },
            { path: "vehicles/:id/similar", lazy: () => import("../vehicles/Similar") },
            { path: "reports", lazy: () => import("../reports/Reports") },
            { path: "reports/vehicles", lazy: () => import("../reports/Counted") },
            { path: "system/:tab?", lazy: () => import("../system/System") },
            { path: "*", Component: NotFound },
          ],
        },
      ],
    },
  ]);
