// The only tags whose values dicer reads. All others are stepped over, so that nothing about the
// patient can reach an output. The manual lists those that are kept.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace dicer::dicom {

struct KnownTag {
    uint32_t number;
    std::string_view vr;
    std::string_view keyword;
    bool is_kept = true; // in the record
};

// In the order of their numbers. The items of a sequence count as part of what holds it.
inline constexpr auto known_tags = std::to_array<KnownTag>({
    {0x00020010, "UI", "TransferSyntaxUID", false},
    {0x00080008, "CS", "ImageType", false},
    {0x00080018, "UI", "SOPInstanceUID", false},
    {0x00080022, "DA", "AcquisitionDate", false},
    {0x00080032, "TM", "AcquisitionTime", false},
    {0x00080060, "CS", "Modality"},
    {0x00089208, "CS", "ComplexImageComponent", false},
    {0x00180050, "DS", "SliceThickness"},
    {0x00180060, "DS", "KVP"},
    {0x00180080, "DS", "RepetitionTime"},
    {0x00180081, "DS", "EchoTime"},
    {0x00180082, "DS", "InversionTime"},
    {0x00180086, "IS", "EchoNumbers"},
    {0x00180087, "DS", "MagneticFieldStrength"},
    {0x00180088, "DS", "SpacingBetweenSlices"},
    {0x00181060, "DS", "TriggerTime"},
    {0x00181063, "DS", "FrameTime"},
    {0x00181065, "DS", "FrameTimeVector"},
    {0x00181120, "DS", "GantryDetectorTilt"},
    {0x00181150, "IS", "ExposureTime"},
    {0x00181151, "IS", "XRayTubeCurrent"},
    {0x00181164, "DS", "ImagerPixelSpacing"},
    {0x00181314, "DS", "FlipAngle"},
    {0x00182010, "DS", "NominalScannedPixelSpacing"},
    {0x00186011, "SQ", "SequenceOfUltrasoundRegions"},
    {0x00186024, "US", "PhysicalUnitsXDirection"},
    {0x00186026, "US", "PhysicalUnitsYDirection"},
    {0x0018602C, "FD", "PhysicalDeltaX"},
    {0x0018602E, "FD", "PhysicalDeltaY"},
    {0x00189076, "SQ", "DiffusionGradientDirectionSequence"},
    {0x00189082, "FD", "EffectiveEchoTime"},
    {0x00189087, "FD", "DiffusionBValue"},
    {0x00189089, "FD", "DiffusionGradientOrientation"},
    {0x00189112, "SQ", "MRTimingAndRelatedParametersSequence"},
    {0x00189114, "SQ", "MREchoSequence"},
    {0x00189117, "SQ", "MRDiffusionSequence"},
    {0x00189118, "SQ", "CardiacSynchronizationSequence"},
    {0x00189226, "SQ", "MRImageFrameTypeSequence"},
    {0x0020000E, "UI", "SeriesInstanceUID", false},
    {0x00200011, "IS", "SeriesNumber"},
    {0x00200012, "IS", "AcquisitionNumber"},
    {0x00200013, "IS", "InstanceNumber"},
    {0x00200032, "DS", "ImagePositionPatient"},
    {0x00200037, "DS", "ImageOrientationPatient"},
    {0x00200100, "IS", "TemporalPositionIdentifier"},
    {0x00209111, "SQ", "FrameContentSequence"},
    {0x00209113, "SQ", "PlanePositionSequence"},
    {0x00209116, "SQ", "PlaneOrientationSequence"},
    {0x00209128, "UL", "TemporalPositionIndex"},
    {0x00209153, "FD", "NominalCardiacTriggerDelayTime"},
    {0x00280002, "US", "SamplesPerPixel", false},
    {0x00280004, "CS", "PhotometricInterpretation"},
    {0x00280006, "US", "PlanarConfiguration", false},
    {0x00280008, "IS", "NumberOfFrames", false},
    {0x00280010, "US", "Rows", false},
    {0x00280011, "US", "Columns", false},
    {0x00280030, "DS", "PixelSpacing"},
    {0x00280034, "IS", "PixelAspectRatio"},
    {0x00280100, "US", "BitsAllocated", false},
    {0x00280101, "US", "BitsStored"},
    {0x00280102, "US", "HighBit", false},
    {0x00280103, "US", "PixelRepresentation", false},
    {0x00281050, "DS", "WindowCenter"},
    {0x00281051, "DS", "WindowWidth"},
    {0x00281052, "DS", "RescaleIntercept"},
    {0x00281053, "DS", "RescaleSlope"},
    {0x00281101, "US", "RedPaletteColorLookupTableDescriptor"},
    {0x00281201, "OW", "RedPaletteColorLookupTableData"},
    {0x00281202, "OW", "GreenPaletteColorLookupTableData"},
    {0x00281203, "OW", "BluePaletteColorLookupTableData"},
    {0x00289110, "SQ", "PixelMeasuresSequence"},
    {0x00289132, "SQ", "FrameVOILUTSequence"},
    {0x00289145, "SQ", "PixelValueTransformationSequence"},
    {0x00409096, "SQ", "RealWorldValueMappingSequence"},
    {0x00409224, "FD", "RealWorldValueIntercept"},
    {0x00409225, "FD", "RealWorldValueSlope"},
    {0x00480006, "UL", "TotalPixelMatrixColumns"},
    {0x00480007, "UL", "TotalPixelMatrixRows"},
    {0x0048021A, "SQ", "PlanePositionSlideSequence"},
    {0x0048021E, "SL", "ColumnPositionInTotalImagePixelMatrix"},
    {0x0048021F, "SL", "RowPositionInTotalImagePixelMatrix"},
    {0x00540022, "SQ", "DetectorInformationSequence"},
    {0x00540080, "US", "SliceVector"},
    {0x00541300, "DS", "FrameReferenceTime"},
    {0x0062000A, "SQ", "SegmentIdentificationSequence"},
    {0x0062000B, "US", "ReferencedSegmentNumber"},
    {0x3004000C, "DS", "GridFrameOffsetVector"},
    {0x3004000E, "DS", "DoseGridScaling"},
});

// One of those by its keyword. Any other keyword does not compile.
struct Keyword {
    // NOLINTNEXTLINE(google-explicit-constructor): so that a call can spell the keyword
    consteval Keyword(const char* keyword) {
        while (known_tags.at(index).keyword != keyword) {
            ++index;
        }
    }

    size_t index = 0;
};

} // namespace dicer::dicom
