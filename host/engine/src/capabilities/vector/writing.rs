//! Layouts and writers.

use geowarrant_geo::WkbType;
use geowarrant_geo::crs::Crs;
use geowarrant_geo::geometry::Geometries;
use geowarrant_geo::vector::{Batch, Layout, Reader, Writer};
use wasmtime::Result;
use wasmtime::component::Resource;

use super::{OpenWriter, wit};
use crate::capabilities::{Answer, Guest, finished_writer};

impl wit::HostVectorLayout for Guest {
    fn new(&mut self, output: String, like: Resource<Reader>) -> Result<Resource<Layout>> {
        let layout = Layout::new(self.destination(&output)?, self.table.get(&like)?, self.rights.note());
        Ok(self.table.push(layout)?)
    }

    fn set_crs(&mut self, layout: Resource<Layout>, crs: Resource<Crs>) -> Result<()> {
        self.table.get_mut(&layout)?.crs = Some(self.table.get(&crs)?.clone());
        Ok(())
    }

    fn set_driver(&mut self, layout: Resource<Layout>, driver: String) -> Result<()> {
        self.table.get_mut(&layout)?.driver = Some(driver);
        Ok(())
    }

    fn set_name(&mut self, layout: Resource<Layout>, name: String) -> Result<()> {
        self.table.get_mut(&layout)?.destination.layer = Some(name);
        Ok(())
    }

    fn set_fields(&mut self, layout: Resource<Layout>, names: Vec<String>) -> Result<()> {
        self.table.get_mut(&layout)?.fields = Some(names);
        Ok(())
    }

    fn set_encoding(&mut self, layout: Resource<Layout>, encoding: String) -> Result<()> {
        self.table.get_mut(&layout)?.encoding = Some(encoding);
        Ok(())
    }

    fn set_members(&mut self, layout: Resource<Layout>, members: String) -> Result<()> {
        self.table.get_mut(&layout)?.members = Some(members);
        Ok(())
    }

    fn set_max_zoom(&mut self, layout: Resource<Layout>, zoom: u8) -> Result<()> {
        self.table.get_mut(&layout)?.max_zoom = Some(zoom);
        Ok(())
    }

    fn set_geometry_type(&mut self, layout: Resource<Layout>, code: u32) -> Result<()> {
        self.table.get_mut(&layout)?.geometry_type = Some(WkbType::from_code(code));
        Ok(())
    }

    getter!(driver(layout: Layout) -> Answer<String> = layout.driver_name()?.to_owned());

    fn has(&mut self, layout: Resource<Layout>, format_trait: String) -> Result<bool> {
        Ok(self.table.get(&layout)?.has(&format_trait))
    }

    getter!(records_crs(layout: Layout) -> Result<bool> = layout.records_crs());

    fn takes(&mut self, layout: Resource<Layout>, code: u32) -> Result<bool> {
        Ok(self.table.get(&layout)?.takes(WkbType::from_code(code)))
    }

    fn check(&mut self, layout: Resource<Layout>) -> Answer<()> {
        self.table.get(&layout)?.check()?;
        Ok(())
    }

    fn create(&mut self, layout: Resource<Layout>) -> Answer<Resource<OpenWriter>> {
        let layout = self.table.get(&layout)?.clone();
        self.begin_writing(&layout.destination)?;
        let writer = Writer::create(&layout, &self.control)?;
        Ok(self.table.push(Some(writer))?)
    }

    released_on_drop!(Layout);
}

impl wit::HostVectorWriter for Guest {
    fn write(
        &mut self,
        handle: Resource<OpenWriter>,
        attributes: Resource<Batch>,
        geometries: Resource<Geometries>,
    ) -> Answer<()> {
        let writer = self.table.get_mut(&handle)?.take().ok_or_else(finished_writer)?;
        let writer = writer.write(self.table.get(&attributes)?, self.table.get(&geometries)?, &self.control)?;
        *self.table.get_mut(&handle)? = Some(writer);
        Ok(())
    }

    fn next_layer(&mut self, handle: Resource<OpenWriter>, layout: Resource<Layout>) -> Answer<()> {
        let writer = self.table.get_mut(&handle)?.take().ok_or_else(finished_writer)?;
        let writer = writer.next_layer(self.table.get(&layout)?, &self.control)?;
        *self.table.get_mut(&handle)? = Some(writer);
        Ok(())
    }

    fn finish(&mut self, writer: Resource<OpenWriter>) -> Answer<()> {
        let writer = self.table.get_mut(&writer)?.take().ok_or_else(finished_writer)?;
        let staged = writer.finish(&self.control)?;
        self.hand_over(staged);
        Ok(())
    }

    released_on_drop!(OpenWriter);
}
