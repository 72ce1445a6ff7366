import { useNavigate } from "react-router";
import { dataOf, http, queries } from "../api/client";
import { useCameras } from "../api/hooks";
import type { Schemas } from "../api/types";
import { cameraAddress } from "../ui/address";

/** An id as the service takes them, which no camera has yet. */
export function idFor(name: string, taken: string[]): string {
  const plain = name.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const stem =
    plain
      .replace(/[^a-z0-9]+/g, "-")
      .slice(0, 56)
      .replace(/^-|-$/g, "") || "camera";
  let id = stem;
  for (let number = 2; taken.includes(id); number++) id = `${stem}-${number}`;
  return id;
}

type Fields = Partial<Schemas["Camera"]> & { name: string; url: string };

export function useAdding() {
  const taken = useCameras().data?.map(({ id }) => id) ?? [];
  const navigate = useNavigate();
  return {
    idFor: (name: string) => idFor(name, taken),
    /** And go to it. */
    async add(fields: Fields, tab?: string): Promise<void> {
      const body = { ...fields, id: fields.id || idFor(fields.name, taken) } as Schemas["Camera"];
      await dataOf(http.POST("/v1/cameras", { body }));
      await queries.invalidateQueries({ queryKey: ["get", "/v1/cameras"] });
      await navigate(cameraAddress(body.id, tab), { replace: true });
    },
  };
}
