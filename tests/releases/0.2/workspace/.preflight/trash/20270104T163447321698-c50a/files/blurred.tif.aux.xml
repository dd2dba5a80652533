<PAMDataset>
  <PAMRasterBand band="1">
    <CategoryNames>
      <Category></Category>
      <Category>Water</Category>
      <Category>Settlement</Category>
      <Category>Forest</Category>
      <Category>Cropland</Category>
      <Category>Rock</Category>
      <Category>Pasture</Category>
    </CategoryNames>
  </PAMRasterBand>
</PAMDataset>
