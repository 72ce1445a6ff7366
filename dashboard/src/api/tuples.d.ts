// openapi-fetch's own `Readable` turns tuples, such as points and boxes, into lists. tsconfig.json puts this in its place.
export type * from "../../node_modules/openapi-typescript-helpers/dist/index.d.mts";
export type Readable<Data> = Data;
export type Writable<Data> = Data;
